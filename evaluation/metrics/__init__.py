"""Text metrics: `rouge` for summaries, `keyphrases` for ranked lists, `systems` to compare their results."""
