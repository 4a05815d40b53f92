"""The process in which jobs run. It reads "JOB ATTEMPT" lines on stdin, and writes a line when each has ended."""

import os
import queue
import sys
import threading

import django


def read_orders(orders: "queue.SimpleQueue[list[int]]") -> None:
    """The worker holds the other end of stdin. Once it is gone its job will be requeued, and must not run twice."""
    for line in sys.stdin:
        orders.put([int(word) for word in line.split()])
    os._exit(0)


def main() -> None:
    # Whatever a library prints must not be taken for a reply.
    replies = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    orders: queue.SimpleQueue[list[int]] = queue.SimpleQueue()
    threading.Thread(target=read_orders, args=[orders], daemon=True).start()
    os.nice(5)  # Evaluators' requests come first.
    django.setup()
    from django.db import connection

    from triangle_app.jobs.models import Job
    from triangle_app.jobs.running import perform_quietly

    while True:
        job_id, attempt = orders.get()
        if job := Job.objects.filter(pk=job_id, attempts=attempt, state=Job.State.RUNNING).first():
            perform_quietly(job)
        connection.close()
        os.write(replies, b"\n")


if __name__ == "__main__":
    main()
