"""Keeping the scores of uploaded files."""

import json
import secrets
import tempfile
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from django.core.files import File
from django.core.files.storage import default_storage

from triangle_app.database import interactive_transaction
from triangle_app.jobs.commit import committing
from triangle_app.scoring.models import ScoreReport
from triangle_app.storage import delete_stored, local_path

if TYPE_CHECKING:
    from triangle_app.scoring.reports import Scored


def save_report(scored: "Scored", *, name: str, keyphrases: bool, owner_id: int | None) -> ScoreReport:
    with tempfile.TemporaryFile() as draft:
        draft.writelines(json.dumps(item, ensure_ascii=False).encode() + b"\n" for item in scored.details())
        key = default_storage.save(f"scoring/{secrets.token_hex(12)}.jsonl", File(draft))
    try:
        with committing():
            return ScoreReport.objects.create(
                name=name,
                keyphrases=keyphrases,
                count=len(scored.items),
                owner_id=owner_id,
                details_key=key,
                summary=scored.summary,
            )
    except BaseException:
        delete_stored(key)
        raise


def stored_items(report: ScoreReport, start: int = 0, stop: int | None = None) -> Iterator[dict[str, Any]]:
    with local_path(report.details_key).open("rb") as lines:
        yield from map(json.loads, islice(lines, start, stop))


def json_chunks(report: ScoreReport) -> Iterator[bytes]:
    """The document that the command prints, without holding all its items at once."""
    yield json.dumps(report.summary).removesuffix("}").encode() + b', "items": ['
    for position, item in enumerate(stored_items(report)):
        yield (", " * bool(position) + json.dumps(item["scores"])).encode()
    yield b"]}"


def delete_report(report: ScoreReport) -> None:
    with interactive_transaction():
        report.delete()
    delete_stored(report.details_key)
