"""The kinds of question. Each has a folder: ``__init__.py`` declares, draws and asks, and ``analysis.py`` analyses."""

from __future__ import annotations

from typing import TYPE_CHECKING

from triangle_app.studies.protocols.base import Protocol
from triangle_app.studies.protocols.head_to_head import HeadToHead
from triangle_app.studies.protocols.odd_of_three import OddOfThree
from triangle_app.studies.protocols.odd_one_out import OddOneOut
from triangle_app.studies.protocols.rating import Rating
from triangle_app.studies.protocols.triplet import Triplet

if TYPE_CHECKING:
    from triangle_app.studies.models import Study

PROTOCOLS: dict[str, Protocol] = {kind.name: kind() for kind in (Triplet, OddOneOut, OddOfThree, Rating)}
# Designs that keep a protocol's screen, but draw and analyse in a way of their own.
VARIANTS: dict[tuple[str, str], Protocol] = {(kind.name, kind.design): kind() for kind in (HeadToHead,)}


def protocol_named(name: str, design: str) -> Protocol:
    return VARIANTS.get((name, design)) or PROTOCOLS[name]


def protocol_of(study: Study) -> Protocol:
    return protocol_named(study.protocol, study.drawn_as)
