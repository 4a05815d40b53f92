from triangle_app.management.base import TriangleCommand, run_task
from triangle_app.management.output import Output


class Command(TriangleCommand):
    help = "Load the Lee corpus, train models, and make one study to answer and one scored on published ratings."

    def run(self) -> Output:
        result = run_task("site.demo", "Load the demo", {})
        lines = [result["message"], f"Read them with “triangle study results {result['studies'][1]}”."]
        if result["link"]:
            lines.append(f"To answer, run “triangle serve” and open {result['link']}")
        return Output({key: result[key] for key in ("corpus", "studies", "link")}, *lines)
