"""Named sets of articles."""
