"""Forms, command arguments and API bodies, made from the declarations of ``evaluation.options``."""
