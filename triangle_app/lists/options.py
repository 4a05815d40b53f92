from dataclasses import dataclass

from evaluation.errors import OptionRefusal
from evaluation.options import REQUIRED, Options, option
from triangle_app.spaces.models import Space
from triangle_app.spaces.selectors import space_named


@dataclass(frozen=True, kw_only=True)
class ComparisonOptions(Options):
    models: list[str] = option(REQUIRED, "Models to score", limits=(1, 30))
    against: str = option(REQUIRED, "The imported lists to score them on")
    top: int = option(5, "Links that a reader sees", "Each model is scored on this many.", limits=(1, 100))

    def spaces(self) -> tuple[list[Space], Space]:
        """The models and the lists, or a refusal if they cannot be compared."""
        spaces, against = [space_named(name) for name in dict.fromkeys(self.models)], space_named(self.against)
        if not against.is_lists:
            raise OptionRefusal(f"“{against.name}” is not imported lists. Name some that are.", "against")
        for space in spaces:
            if space.corpus_id != against.corpus_id or space == against:
                raise OptionRefusal(
                    f"“{space.name}” is not another model of “{against.corpus.name}”. Leave it out.", "models"
                )
        return spaces, against
