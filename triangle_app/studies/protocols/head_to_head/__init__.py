from triangle_app.studies.protocols.triplet import Triplet


class HeadToHead(Triplet):
    """A link that only one model would show, against a link that only another would."""

    design = "head-to-head"
    compares_links = True
