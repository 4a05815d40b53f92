from typing import Any

from django.db import migrations


def identify_studies(apps: Any, schema_editor: Any) -> None:
    """A study that is younger than the model has only taken over a deleted one's name."""
    studies = apps.get_model("triangle_app", "Study").objects
    tunings = apps.get_model("triangle_app", "Tuning").objects
    for blend in apps.get_model("triangle_app", "Space").objects.filter(kind="blend"):
        named = studies.filter(name__in=[blend.tuned_on, *blend.record.get("learned_from", [])])
        keys = {*named.filter(created_at__lte=blend.created_at).values_list("pk", flat=True)}
        keys.update(tunings.filter(space=blend).values_list("study_id", flat=True))
        blend.record["learned_from_ids"] = sorted(keys)
        blend.save(update_fields=["record"])


class Migration(migrations.Migration):
    dependencies = [
        ("triangle_app", "0006_submissions_and_replies"),
    ]

    operations = [migrations.RunPython(identify_studies, migrations.RunPython.noop)]
