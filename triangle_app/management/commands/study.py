from triangle_app.management.base import TriangleCommand
from triangle_app.management.commands import _study_design, _study_running
from triangle_app.management.commands._results import add_study_actions


class Command(TriangleCommand):
    help = "Create studies, hand out their links and read their results."

    def declare(self) -> None:
        _study_design.add_actions(self)
        _study_running.add_actions(self)
        add_study_actions(self)
