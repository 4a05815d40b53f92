"""From answers to figures and a verdict. Arrays go in and frozen results come out."""
