"""The process in which one long job runs: ``python -m triangle_app.jobs.child JOB ATTEMPT``."""

import os
import sys
import threading

import django


def die_with_worker() -> None:
    """The worker holds the other end of stdin. Once it is gone the job will be requeued, and must not run twice."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main(job_id: int, attempt: int) -> None:
    threading.Thread(target=die_with_worker, daemon=True).start()
    os.nice(5)  # Evaluators' requests come before training.
    django.setup()
    from triangle_app.jobs.models import Job
    from triangle_app.jobs.running import perform_quietly

    if job := Job.objects.filter(pk=job_id, attempts=attempt, state=Job.State.RUNNING).first():
        perform_quietly(job)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
