"""The `triangle` command."""
