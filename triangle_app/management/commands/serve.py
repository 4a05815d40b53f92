from argparse import Namespace

from triangle_app.management.base import TriangleCommand


class Command(TriangleCommand):
    help = "Run the web app, with its own worker unless CELERY_BROKER_URL is set."

    def declare(self) -> None:
        parser = self.only_action(self.serve)
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--processes", type=int, default=2, help="web processes (default: 2)")

    def serve(self, args: Namespace) -> None:
        from triangle_app.site.server import serve

        serve(host=args.host, port=args.port, processes=max(1, args.processes))
