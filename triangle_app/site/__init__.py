"""The installation as a whole: its home page, server, demo and backups."""
