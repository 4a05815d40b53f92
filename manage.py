#!/usr/bin/env python
from triangle_app.cli.main import main

if __name__ == "__main__":
    main()
