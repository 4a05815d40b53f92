"""RSS and Atom feeds that keep a corpus up to date."""
