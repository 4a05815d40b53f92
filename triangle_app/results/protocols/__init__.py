"""How each kind of question is analysed and shown. A new protocol is a module here and a line below."""

from triangle_app.results.protocols.base import Protocol
from triangle_app.results.protocols.odd_of_three import OddOfThree
from triangle_app.results.protocols.odd_one_out import OddOneOut
from triangle_app.results.protocols.rating import Rating
from triangle_app.results.protocols.triplet import Triplet
from triangle_app.studies.models import Study

PROTOCOLS: dict[str, type[Protocol]] = {
    Study.Protocol.TRIPLET: Triplet,
    Study.Protocol.ODD_ONE_OUT: OddOneOut,
    Study.Protocol.ODD_OF_THREE: OddOfThree,
    Study.Protocol.RATING: Rating,
}
