"""Designing a study: which questions to ask, who answers which, and how many answers it will take."""

# A repeat comes at least this many screens after its original.
REPEAT_DISTANCE = 10
