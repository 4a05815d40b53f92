"""What every worker does unasked."""

from triangle_app.corpora.tasks import enqueue_maintenance
from triangle_app.feeds.tasks import enqueue_due_polls
from triangle_app.jobs.worker import start_background_threads
from triangle_app.results.schedule import enqueue_refreshes
from triangle_app.serving.retraining import start_due
from triangle_app.studies.building import clear_abandoned
from triangle_app.studies.places import release_idle_places

# Each is called every few seconds, so it only looks, and enqueues whatever takes long.
PERIODIC_CHECKS = [
    enqueue_refreshes,
    enqueue_due_polls,
    enqueue_maintenance,
    start_due,
    clear_abandoned,
    release_idle_places,
]


def start_routines() -> None:
    start_background_threads(PERIODIC_CHECKS)
