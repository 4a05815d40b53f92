"""ROUGE and keyphrase scores."""
