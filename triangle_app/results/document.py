"""The results document: everything that is known about a study's answers, as plain JSON."""

import json
from typing import Any

import numpy as np

from triangle_app.results.decisions import with_decision
from triangle_app.results.loading import SKIP_CODES
from triangle_app.results.models import Tuning
from triangle_app.results.people import describe_people
from triangle_app.results.progress import progress
from triangle_app.results.protocols import PROTOCOLS
from triangle_app.results.protocols.base import Document, Protocol
from triangle_app.results.selectors import require_launched
from triangle_app.studies.models import Answer, Study


def read_study(study: Study) -> Protocol:
    require_launched(study)
    return PROTOCOLS[study.protocol](study)


def build_document(protocol: Protocol) -> tuple[Document, np.ndarray]:
    """The document, and the protocol's tally for each question."""
    data, study = protocol.data, protocol.data.study
    counted = data.counted(protocol.excluded)
    findings, tallies = protocol.findings()
    excluded_answers = len(data.first_answers) - len(counted)
    everybody = protocol.verdict(np.zeros_like(protocol.excluded)) if excluded_answers else None
    broken = data.answers.skip == SKIP_CODES[Answer.Skip.BROKEN]
    document = {
        "answers": len(counted),
        "evaluators": np.count_nonzero(np.bincount(counted.person)),
        "questions": np.count_nonzero(np.bincount(counted.question)),
        **findings,
        "anchors": len(np.unique(data.questions.anchor[counted.question])),
        "verdict_without_exclusions": everybody,
        "study": study.name,
        "protocol": study.protocol,
        "material": study.material,
        "design": study.design,
        "rule": Study.Rule.SEQUENTIAL if study.is_sequential else Study.Rule.FIXED,
        "state": study.state,
        "complete": data.complete,
        "withheld": data.withheld,
        "provenance": study.provenance,
        "skipped": {kind: np.count_nonzero(data.answers.skip == code) for kind, code in SKIP_CODES.items()},
        "reported_broken": (np.unique(data.answers.question[broken]) + 1).tolist(),
        "excluded_answers": excluded_answers,
        "progress": progress(data, len(counted)),
        "people": describe_people(protocol),
        "tunings": [
            {"name": tuning.space.name, "space": tuning.space_id, "method": tuning.method} | tuning.outcome
            for tuning in Tuning.objects.filter(study=study).select_related("space").order_by("pk")
        ],
    }
    _show_held_out_agreement(document)
    return with_decision(_strict(document), study), tallies


def _show_held_out_agreement(document: Document) -> None:
    tunings = {tuning["name"]: tuning for tuning in document["tunings"]}
    for model in document["models"]:
        if tuning := tunings.get(model["name"]):
            model |= {"agreement": tuning["agreement"], "interval": tuning["interval"]}


def _strict(document: Document) -> Any:
    """NumPy's numbers become Python's, and what JSON cannot hold, such as an infinite d′, becomes null."""
    return json.loads(json.dumps(document, default=lambda value: value.item()), parse_constant=lambda _: None)
