"""What every worker does unasked."""

from triangle_app.corpora import schedule as corpora
from triangle_app.feeds import schedule as feeds
from triangle_app.jobs.worker import start_background_threads
from triangle_app.results import schedule as results
from triangle_app.serving import retraining
from triangle_app.studies.deletion import clear_abandoned
from triangle_app.studies.places import release_idle_places

# Each is called every few seconds, so it only looks, and enqueues whatever takes long.
PERIODIC_CHECKS = [
    results.check,
    feeds.check,
    corpora.check,
    retraining.start_due,
    clear_abandoned,
    release_idle_places,
]


def start_routines() -> None:
    start_background_threads(PERIODIC_CHECKS)
