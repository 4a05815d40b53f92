"""Models that place articles so that they have distances. Importing this package loads only their settings."""

from evaluation.spaces.kinds import KINDS, Kind
from evaluation.spaces.settings import SUGGESTED_CANDIDATES, Preprocessing, Settings

__all__ = ["KINDS", "SUGGESTED_CANDIDATES", "Kind", "Preprocessing", "Settings"]
