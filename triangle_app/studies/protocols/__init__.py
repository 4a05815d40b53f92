"""The kinds of question. Each has a folder: ``__init__.py`` declares, draws and asks, and ``analysis.py`` analyses."""

from triangle_app.studies.models import Study
from triangle_app.studies.protocols.base import Protocol
from triangle_app.studies.protocols.head_to_head import HeadToHead
from triangle_app.studies.protocols.odd_of_three import OddOfThree
from triangle_app.studies.protocols.odd_one_out import OddOneOut
from triangle_app.studies.protocols.rating import Rating
from triangle_app.studies.protocols.triplet import Triplet

# One that keeps another's screen, but draws and analyses in a way of its own, goes by the name of that design.
PROTOCOLS: dict[str, Protocol] = {
    kind.design or kind.name: kind() for kind in (Triplet, HeadToHead, OddOneOut, OddOfThree, Rating)
}


def protocol_named(name: str, design: str) -> Protocol:
    return next(PROTOCOLS[key] for key in (design, name) if key in PROTOCOLS and PROTOCOLS[key].name == name)


def protocol_of(study: Study) -> Protocol:
    return protocol_named(study.protocol, study.drawn_as)


def kind_of(study: Study) -> str:
    return f"{protocol_of(study).label}, {study.get_design_display().lower()}"
