"""Questions, evaluators and their answers."""
