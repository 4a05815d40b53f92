from typing import Any

import django.db.models.deletion
from django.db import migrations, models
from django.db.models import Count, F, OuterRef, Q, Subquery
from django.db.models.functions import Coalesce, Reverse

RIGHT_TO_LEFT = {"ar", "ckb", "dv", "fa", "he", "ps", "sd", "ug", "ur", "yi"}


def forwards(apps: Any, schema_editor: Any) -> None:
    Assignment = apps.get_model("triangle_app", "Assignment")
    # Somebody else has these questions. Those of drop-outs stay, since a study does not wait for drop-outs.
    Assignment.objects.filter(handed_on=True, answer=None, evaluator__dropped_out_at=None).delete()
    for study in apps.get_model("triangle_app", "Study").objects.exclude(design="imported"):
        screens = Assignment.objects.filter(evaluator__study=study)
        fill_up_short_places(study, screens)
        live = screens.filter(Q(evaluator__dropped_out_at=None) | Q(answer__isnull=False), is_repeat=False)
        uses = live.filter(question=OuterRef("pk")).values("question").annotate(count=Count("pk")).values("count")
        study.questions.update(uses=Coalesce(Subquery(uses), 0))
        mirror_sides(study, screens)
    schema_editor.connection.check_constraints()  # Postgres alters no table that has checks pending.


def backwards(apps: Any, schema_editor: Any) -> None:
    Assignment = apps.get_model("triangle_app", "Assignment")
    Assignment.objects.filter(question=None).delete()
    for study in apps.get_model("triangle_app", "Study").objects.exclude(design="imported"):
        mirror_sides(study, Assignment.objects.filter(evaluator__study=study))
    schema_editor.connection.check_constraints()


def fill_up_short_places(study: Any, screens: Any) -> None:
    """A free place on the open link may hold only what a drop-out left. Give it a full set, chosen on arrival."""
    places = study.evaluators.filter(via_open_link=True).annotate(length=Count("assignments"))
    if (longest := places.order_by("-length").first()) is None:
        return
    model = list(screens.filter(evaluator=longest).select_related("question"))
    for place in list(places.filter(started_at=None, dropped_out_at=None, length__lt=longest.length)):
        screens.filter(evaluator=place).delete()
        screens.bulk_create(
            screens.model(
                evaluator=place,
                question=screen.question if screen.question.is_check else None,
                position=screen.position,
                arrangement=screen.arrangement,
                is_repeat=screen.is_repeat,
            )
            for screen in model
        )


def mirror_sides(study: Any, screens: Any) -> None:
    """Right-to-left pages showed on the right what was stored as left."""
    if study.protocol != "triplet" or study.wording.get("language", "").split("-")[0].lower() not in RIGHT_TO_LEFT:
        return
    study.answers.update(place=1 - F("place"), arrangement=Reverse("arrangement"))
    # A page that is open in somebody's browser must still mean the same article by the same button.
    unanswered = screens.filter(answer=None, evaluator__started_at__isnull=False)
    current = unanswered.filter(evaluator=OuterRef("evaluator")).order_by("position").values("pk")[:1]
    screens.exclude(pk__in=unanswered.filter(pk=Subquery(current)).values("pk")).update(
        arrangement=Reverse("arrangement")
    )
    study.edition += 1
    study.save(update_fields=["edition"])


class Migration(migrations.Migration):
    dependencies = [
        ("triangle_app", "0008_rename_training_pairs_and_charts"),
    ]

    operations = [
        migrations.AddField(
            model_name="answer",
            name="is_late",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="assignment",
            name="second_opinion",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AlterField(
            model_name="answer",
            name="skip",
            field=models.CharField(
                blank=True,
                choices=[
                    ("unsure", "Can't tell"),
                    ("broken", "Reported as broken"),
                    ("tie", "Tie"),
                    ("neither", "Neither is related"),
                    ("withdrawn", "Not shown, as an article was withdrawn"),
                ],
                db_default="",
                default="",
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="assignment",
            name="question",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="assignments",
                to="triangle_app.question",
            ),
        ),
        migrations.RunPython(forwards, backwards),
        migrations.RemoveField(
            model_name="assignment",
            name="handed_on",
        ),
    ]
