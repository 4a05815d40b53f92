"""Following what the layers below do to tuned models and to people."""

from triangle_app.results.models import TrainingPairs
from triangle_app.spaces import usage
from triangle_app.spaces.models import Space
from triangle_app.studies.erasure import after_erasing


def inherit_training_pairs(old: Space, new: Space) -> None:
    """A retrained blend keeps its weights, so the answers that set them still cannot judge it."""
    for learned in TrainingPairs.objects.filter(space=old):
        TrainingPairs.objects.create(space=new, pairs=learned.pairs)


usage.after_retraining.append(inherit_training_pairs)
after_erasing.append(lambda study: study.snapshots.all().delete())
