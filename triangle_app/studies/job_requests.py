"""The jobs that pages, commands and the API ask for."""

from typing import Any

from triangle_app.jobs.services import JobRequest
from triangle_app.studies.models import Study

_TITLES = {
    "create": "Create the study “{recipe[name]}”",
    "create_published": "Set up the published study on “{corpus}”",
    "import_file": "Import the answers of “{name}”",
    "copy": "Copy “{study}” as “{name}”",
    "launch": "Launch “{study}”",
    "edit_draft": "Change the draft “{study}”",
    "replace_question": "Replace question {number} of “{study}”",
    "add_model": "Add “{model}” to “{study}”",
    "add_places": "Add places to “{study}”",
    "name_evaluators": "Name the evaluators of “{study}”",
    "send_links": "Send the links of “{study}”",
    "delete": "Delete “{study}”",
}


def study_job(task: str, study: Study | None = None, **arguments: Any) -> JobRequest:
    title = _TITLES[task].format(study=study and study.name, **arguments)
    return JobRequest(f"studies.{task}", title, arguments | ({"study": study.pk} if study else {}))
