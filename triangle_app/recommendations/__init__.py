"""What a model would recommend under its corpus's rules."""
