"""The Triangle web app: one Django app, with a package per domain."""
