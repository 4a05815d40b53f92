"""How the layers above take part in a corpus's changes. Each registers from a module that loads with its models."""

from collections.abc import Callable, Iterable

from django.db.models import Q

from triangle_app.corpora.models import Corpus

# Called inside the transaction that publishes a new version, so each must be quick, such as queueing a job.
after_publishing: list[Callable[[Corpus], None]] = []

# Each gives a condition on the earlier revisions of a corpus that it still needs. The others are deleted.
revisions_in_use: list[Callable[[Corpus], Q]] = []
# Each names what rests on a corpus, and so keeps it from being deleted.
dependants: list[Callable[[Corpus], Iterable[str]]] = []
# Called inside the transaction that hides a deleted corpus, whose rows go afterwards.
on_deleting: list[Callable[[Corpus], object]] = []
