from triangle_app.corpora import search_index
from triangle_app.corpora.deletion import long_jobs_run, untidy_corpora
from triangle_app.corpora.selectors import visible_corpora
from triangle_app.jobs.selectors import active_jobs
from triangle_app.jobs.services import enqueue

# The next search indexes fewer than this by itself, without a delay that anybody would notice.
WORTH_INDEXING = 100


def check() -> None:
    if active_jobs().filter(key="corpora").exists():
        return
    unindexed = any(search_index.waiting(corpus)[WORTH_INDEXING:].exists() for corpus in visible_corpora())
    if unindexed or (untidy_corpora().exists() and not long_jobs_run()):
        enqueue("corpora.maintain", "Index and tidy the corpora", {}, quick=True, key="corpora", admins_only=True)
