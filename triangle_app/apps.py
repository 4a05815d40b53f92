from django.apps import AppConfig


class TriangleConfig(AppConfig):
    name = "triangle_app"

    def ready(self) -> None:
        """Each of these registers its functions with the hooks of the packages below it."""
        import triangle_app.feeds.listeners
        import triangle_app.recommendations.listeners
        import triangle_app.results.listeners
        import triangle_app.spaces.listeners
        import triangle_app.studies.listeners  # noqa: F401
