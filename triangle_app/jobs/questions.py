"""How a task asks the person who started it to decide something.

The job stops, its page shows the question, and the reply starts it again with changed arguments.
"""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

from evaluation.errors import OptionRefusal, Refusal
from triangle_app.files.options import Ambiguity, ReadOptions
from triangle_app.jobs.models import Job
from triangle_app.jobs.registry import task_for

# A task that reads a file keeps its ReadOptions in this argument.
READ_OPTIONS = "options"


@dataclass(frozen=True)
class Reply:
    value: str
    label: str
    arguments: Mapping[str, Any]  # Replace the job's arguments of the same names.
    examples: Sequence[str] = ()  # Lines below the label: help, or a preview of what this reply would do.


class NeedsReply(Refusal):
    """A command prints ``message``. A page shows ``question``, ``template`` with ``preview``, and the replies."""

    def __init__(
        self,
        message: str,
        *,
        question: str,
        replies: Sequence[Reply],
        template: str = "",
        preview: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(message)
        self.question, self.replies, self.template, self.preview = question, replies, template, preview or {}


def question_in(error: Exception, job: Job) -> dict[str, Any] | None:
    """What a job stores of the question that its failure asks. One without choices takes a typed answer."""
    if isinstance(error, NeedsReply):
        choices = [asdict(reply) for reply in error.replies]
        return {"question": error.question, "choices": choices, "template": error.template, "preview": error.preview}
    if isinstance(error, Ambiguity):
        return error.to_json()
    if isinstance(error, OptionRefusal) and (within := _argument_holding(error.option, job)) is not None:
        choices = [] if error.value is None else [{"value": "yes", "label": error.label, "setting": error.value}]
        return {"question": str(error), "choices": choices, "key": error.option, "within": within, "label": error.label}
    return None


def _argument_holding(option: str, job: Job) -> str | None:
    """The argument that has this option among its keys, "" if it is an argument itself, or None."""
    parameters = inspect.signature(task_for(job.kind)).parameters
    if READ_OPTIONS in parameters and (option.endswith("_column") or option in {f.name for f in fields(ReadOptions)}):
        return READ_OPTIONS
    if option in parameters or option in job.arguments:
        return ""
    return next((name for name, value in job.arguments.items() if isinstance(value, dict) and option in value), None)


def read_answer(question: dict[str, Any], answer: str, arguments: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The answer in words, and the arguments that it changes."""
    chosen: dict[str, Any] = next((choice for choice in question["choices"] if choice["value"] == answer), {})
    if not chosen and (question["choices"] or not answer or "\x00" in answer):
        raise Refusal("Go back and answer the question.")
    words = chosen.get("label", answer)
    if "arguments" in chosen:
        return words, chosen["arguments"]
    key, within, value = question["key"], question.get("within", READ_OPTIONS), chosen.get("setting", answer)
    holder = (arguments.get(within) or {}) if within else arguments
    if within == READ_OPTIONS:
        return words, {within: ReadOptions(**holder).answered(key, value).to_json()}
    if not chosen and (kind := type(holder.get(key))) in (int, float):
        try:
            value = kind(answer)
        except ValueError:
            raise Refusal("Go back and type a number.") from None
    return words, {within: holder | {key: value}} if within else {key: value}
