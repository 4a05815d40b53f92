from typing import Any

from django.db import migrations

OPTIONS = ("allow_unsure", "one_at_a_time", "top", "show")


def move_options(apps: Any, schema_editor: Any) -> None:
    for study in apps.get_model("triangle_app", "Study").objects.all():
        study.recipe |= {name: getattr(study, name) for name in OPTIONS}
        study.save(update_fields=["recipe"])


def update_jobs(apps: Any, schema_editor: Any) -> None:
    """Those that release 0.1 queued must still run, and those that failed can be tried again."""
    jobs = apps.get_model("triangle_app", "Job").objects
    for name in ("poll_feed", "poll_due_feeds"):
        jobs.filter(kind=f"recommendations.{name}").update(kind=f"feeds.{name}")
    for job in jobs.filter(kind="corpora.import_files"):
        if "update" in job.arguments:
            job.arguments["on_conflict"] = "replace" if job.arguments.pop("update") else "ask"
            job.save(update_fields=["arguments"])


class Migration(migrations.Migration):
    dependencies = [("triangle_app", "0015_retraining_schedule")]

    operations = [
        migrations.RunPython(move_options),
        migrations.RunPython(update_jobs),
        *(migrations.RemoveField("study", name) for name in OPTIONS),
    ]
