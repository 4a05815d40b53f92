"""The Celery trigger: a message that holds only a job's id."""

import logging
from concurrent.futures import ThreadPoolExecutor

from celery import Celery
from django.conf import settings

from triangle_app.jobs.running import run_job

logger = logging.getLogger(__name__)

app = Celery("triangle", broker=settings.CELERY_BROKER_URL, fixups=[])
app.conf.update(
    task_ignore_result=True,
    task_publish_retry=False,
    broker_connection_timeout=2,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    worker_hijack_root_logger=False,
    worker_prefetch_multiplier=1,
)

# Sending happens beside the request, so a broker that is down costs nobody any time.
_sender = ThreadPoolExecutor(max_workers=1)


@app.task(name="triangle.run_job")
def run_job_task(job_id: int) -> None:

    run_job(job_id)


def announce(job_id: int, delay: float) -> None:
    _sender.submit(_send, job_id, delay)


def _send(job_id: int, delay: float) -> None:
    try:
        with app.connection_for_write(transport_options={"max_retries": 0, "socket_connect_timeout": 2}) as link:
            run_job_task.apply_async((job_id,), countdown=delay or None, connection=link)
    except Exception as error:
        logger.warning("The broker did not take job %s (%s); a worker will find it in the database.", job_id, error)
