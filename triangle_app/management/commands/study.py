from triangle_app.cli.base import TriangleCommand
from triangle_app.results.commands import add_study_actions
from triangle_app.studies.commands import designing, running


class Command(TriangleCommand):
    help = "Create studies, hand out their links and read their results."

    def declare(self) -> None:
        designing.add_actions(self)
        running.add_actions(self)
        add_study_actions(self)
