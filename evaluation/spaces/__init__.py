"""Models that place articles so that they have distances. Importing this package loads only their settings."""

from evaluation.spaces.settings import KINDS, MAX_RUNS, MAX_TOPICS, SUGGESTED_CANDIDATES, Kind, Preprocessing, Settings

__all__ = ["KINDS", "MAX_RUNS", "MAX_TOPICS", "SUGGESTED_CANDIDATES", "Kind", "Preprocessing", "Settings"]
