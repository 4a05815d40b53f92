"""Designing a study: which questions to ask, who answers which, and how many answers it will take."""
