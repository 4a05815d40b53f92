"""The one reader for every upload, and the one writer of CSV for spreadsheets. Never imports Django."""
