"""Forms and command arguments, made from the declarations of ``evaluation.options``."""
