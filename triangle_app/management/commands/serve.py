from typing import Annotated

from triangle_app.management.base import TriangleCommand


class Command(TriangleCommand):
    help = "Run the web app, with its own worker unless CELERY_BROKER_URL is set."

    def run(
        self, *, host: str = "127.0.0.1", port: int = 8000, processes: Annotated[int, "web processes (default: 2)"] = 2
    ) -> None:
        from triangle_app.site.server import serve

        serve(host=host, port=port, processes=max(1, processes))
