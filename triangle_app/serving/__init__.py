"""Promoting models, and the pages on which rules are set and tried."""
