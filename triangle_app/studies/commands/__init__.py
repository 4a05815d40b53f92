"""The actions of `triangle study`."""
