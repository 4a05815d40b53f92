"""Exact top N under business rules. Articles are known here by whole-number keys."""
