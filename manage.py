#!/usr/bin/env python
from triangle_app.management.main import main

if __name__ == "__main__":
    main()
