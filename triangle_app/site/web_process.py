"""What each of the server's web processes loads."""

import multiprocessing
import os
import threading

# Each request thread multiplies its own matrix, so BLAS threads would only compete with them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from triangle_app import wsgi
from triangle_app.site.gateway import Gateway

application = Gateway(wsgi.application)


def _die_with_parent() -> None:
    """An orphan would share the port with the next server, and answer with old code and settings."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


threading.Thread(target=_die_with_parent, daemon=True).start()
