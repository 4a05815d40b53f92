"""A deleted corpus is not polled while its rows are cleared away."""

from triangle_app.corpora import hooks

hooks.on_deleting.append(lambda corpus: corpus.feeds.all().delete())
