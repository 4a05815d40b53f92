"""The kinds of question. All that differs between them, on the asking side, is in this package."""

from triangle_app.studies.protocols.base import Protocol
from triangle_app.studies.protocols.odd_one_out import OddOfThree, OddOneOut
from triangle_app.studies.protocols.rating import Rating
from triangle_app.studies.protocols.triplet import Triplet

PROTOCOLS: dict[str, Protocol] = {kind.name: kind() for kind in (Triplet, OddOneOut, OddOfThree, Rating)}
