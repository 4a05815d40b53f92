import socket
import sys
from typing import Annotated

from django.conf import settings

from evaluation.errors import Refusal
from triangle_app.jobs.running import QUICK_JOBS_AT_ONCE
from triangle_app.jobs.selectors import a_worker_is_alive
from triangle_app.management.base import TriangleCommand
from triangle_app.site.routines import start_routines


class Command(TriangleCommand):
    help = "Run a Celery worker on CELERY_BROKER_URL."

    def run(self, *, check: Annotated[bool, "only say whether a worker is alive on this machine"] = False) -> None:
        if check:
            sys.exit(0 if a_worker_is_alive(socket.gethostname()) else "No worker is alive on this machine.")
        if not settings.CELERY_BROKER_URL:
            raise Refusal(
                "CELERY_BROKER_URL is not set. Set it, or just run “triangle serve”, which has its own worker."
            )
        from triangle_app.jobs.broker import app

        start_routines()
        # Jobs get their own processes anyway. A thread for every slot means that none can block statistics.
        threads = settings.LONG_JOBS_AT_ONCE + QUICK_JOBS_AT_ONCE + 1
        options = ["--pool=threads", f"--concurrency={threads}", "--without-gossip", "--without-mingle"]
        app.worker_main(["worker", *options])
