from argparse import Namespace

from triangle_app.cli.base import TriangleCommand, comma_separated, run_task
from triangle_app.cli.output import Output
from triangle_app.corpora.selectors import corpus_named
from triangle_app.spaces import services


class Command(TriangleCommand):
    help = "Train, import and inspect models."

    def declare(self) -> None:
        train = self.action("train", self.train, "Train one model, or one for each number of topics.")
        train.add_argument("corpus")
        train.add_argument("model")
        train.add_argument("--kind", default="lda")
        train.add_argument("--topics", type=lambda text: [int(n) for n in comma_separated(text)], default=[])
        train.add_argument("--runs", type=int, default=1)
        train.add_argument("--seed", type=int, default=0)
        train.add_argument("--distance")

    def train(self, args: Namespace) -> Output:
        chosen = {key: getattr(args, key) for key in ("kind", "runs", "seed", "distance")}
        wanted = services.one_per_size(args.model, args.topics, **chosen)
        result = run_task(*services.training_request(corpus_named(args.corpus), wanted))
        return Output(result, result["message"])
