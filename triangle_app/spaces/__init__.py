"""Models: ways to place articles so that they have distances."""
