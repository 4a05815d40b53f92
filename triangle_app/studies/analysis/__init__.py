"""What the analyses of all protocols share. Each protocol's own is the ``analysis.py`` in its folder."""
