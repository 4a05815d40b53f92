from importlib import import_module
from pathlib import Path

from django.apps import AppConfig


class TriangleConfig(AppConfig):
    name = "triangle_app"

    def ready(self) -> None:
        """A package's listeners.py registers its functions with the hooks of the packages below it."""
        for module in sorted(Path(self.path).glob("*/listeners.py")):
            import_module(f"{self.name}.{module.parent.name}.listeners")
