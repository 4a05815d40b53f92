"""What workers look out for."""

from triangle_app.corpora.locks import lock_if_free
from triangle_app.corpora.selectors import unfinished_corpora
from triangle_app.jobs.selectors import active_jobs
from triangle_app.jobs.services import enqueue

KEY = "clear-corpora"


def check() -> None:
    """Have the hidden rows of a killed import or deletion cleared."""
    for name in unfinished_corpora():
        with lock_if_free(name) as abandoned:
            pass
        if abandoned and not active_jobs().filter(key=KEY).exists():
            enqueue("corpora.clear_abandoned", "Clearing what a stopped import left", {}, quick=True, key=KEY)
