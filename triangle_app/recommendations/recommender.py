"""Recommendations for an article, a text or a reader, from a ranker that is kept up to date."""

import time
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any, cast

from evaluation.errors import Refusal
from evaluation.recommending.catalogue import DAY
from evaluation.recommending.keys import MISSING
from evaluation.recommending.listing import Pick
from evaluation.recommending.measure import Measure, Query
from evaluation.recommending.ranking import Anchor, Filters, Ranker
from evaluation.recommending.rules import NO_RULES, Rules
from triangle_app.corpora.selectors import is_storable, known_articles
from triangle_app.names import UnknownName, get_or_refuse
from triangle_app.recommendations import lookups, selectors
from triangle_app.recommendations.index_cache import MODELS_CACHED, index_of
from triangle_app.recommendations.lookups import Stamp
from triangle_app.spaces import vectors
from triangle_app.spaces.inference import place_texts
from triangle_app.spaces.models import Space
from triangle_app.spaces.selectors import parts_of, ready_spaces
from triangle_app.spaces.texts import read_texts

# A profile's explanation speaks of its latest articles, which carry most of its weight.
_EXPLAINED_READS = 3
_SAMPLE = 40
_DELETED = "That model has just been deleted. Choose another."


@dataclass(eq=False)
class Recommender:
    """One model with its corpus and rules, as the database had them at `stamp`."""

    space: Space
    stamp: Stamp
    version: int
    ranker: Ranker
    likeness: Space | None
    # A cache of serialised answers for callers. It is thrown away with the recommender, so it never goes stale.
    remembered: OrderedDict[Any, bytes] = field(default_factory=OrderedDict)

    def holds_for(self, stamp: Stamp) -> bool:
        return stamp == self.stamp and time.time() < self.ranker.valid_until

    def recommend(
        self,
        *,
        article: str | None = None,
        text: str | None = None,
        read: Sequence[str] | None = None,
        n: int = 10,
        explain: bool = False,
        exclude: Sequence[str] = (),
        category: Sequence[str] = (),
        max_age_days: float | None = None,
        sees_embargoed: bool = False,
    ) -> dict[str, Any]:
        """From an article's id, a text, or the ids of what somebody has read, oldest first."""
        if (article, text, read).count(None) != 2:
            raise Refusal("Give exactly one of an article's id, a text, or a list of articles that were read.")
        check_count(n, explain=explain)
        if article is not None:
            anchor = self._from_article(article, sees_embargoed)
        else:
            anchor = self._from_history(read or [], sees_embargoed) if text is None else self._from_text(text)
        picks = self.ranker.top(anchor, n, self._filters(exclude, category, max_age_days))
        cards, unrelated = lookups.cards([pick.key for pick in picks]), self.ranker.measure.unrelated
        # A revision that was replaced a moment ago may have been cleared away already.
        picks = [pick for pick in picks if pick.key in cards]
        for key, distance, pinned in picks:
            similarity = None if distance is None else max(0.0, 1 - distance / unrelated)
            cards[key] |= {"distance": distance, "similarity": similarity, "pinned": pinned}
        found = [cards[pick.key] for pick in picks]
        if explain:
            self._explain(found, picks, text or "\n\n".join(read_texts(anchor.seen[-_EXPLAINED_READS:])))
        return {"model": self.space.name, "recommendations": found}

    def share_with_links(self) -> float:
        """The share of a sample of stories that get any link besides their pins."""
        ranker, stories = self.ranker, self.ranker.stories()
        sample, n = stories[:: len(stories) // _SAMPLE + 1].tolist(), len(ranker.rules.pinned_articles) + 1
        linked = [any(not pick.pinned for pick in ranker.top(ranker.story(key), n)) for key in sample]
        return sum(linked) / max(1, len(linked))

    def key_of(self, article_id: str) -> int:
        corpus = self.space.corpus
        key = lookups.current_key(corpus.pk, self.version, article_id) if is_storable(article_id) else None
        if key is None:
            withdrawn = bool(known_articles(corpus.pk, self.version, [article_id]))
            raise selectors.no_such_article(corpus, article_id, withdrawn=withdrawn)
        return key

    def _filters(self, exclude: Sequence[str], categories: Sequence[str], max_age_days: float | None) -> Filters:
        if max(",".join(exclude).count(","), ",".join(categories).count(",")) >= selectors.MOST_READ:
            raise Refusal(f"A request can exclude at most {selectors.MOST_READ} articles, or name as many categories.")
        if max_age_days is not None:
            Rules.declared()["max_age_days"].check(max_age_days)
        # An id may hold a comma, so “a,b” excludes that article if there is one, and also a and b.
        ids = {id.strip() for entry in exclude for id in (entry, *entry.split(","))}
        keys = [lookups.current_key(self.space.corpus_id, self.version, id) for id in ids if is_storable(id)]
        since = None if max_age_days is None else time.time() - max_age_days * DAY
        return Filters([key for key in keys if key], [name for name in categories if name], since)

    def _check_released(self, keys: dict[str, int]) -> None:
        """An article under embargo is refused in the same words as one that does not exist."""
        for id, date in zip(keys, self.ranker.dates_of(list(keys.values())).tolist(), strict=True):
            if date > self.ranker.now:
                raise selectors.no_such_article(self.space.corpus, id)

    def _from_article(self, article_id: str, sees_embargoed: bool) -> Anchor:
        key, measure = self.key_of(article_id), self.ranker.measure
        if not sees_embargoed:
            self._check_released({article_id: key})
        if (rows := measure.usable_rows([key]))[0] != MISSING:
            return Anchor(measure.query_at(rows), [key], key)
        # It may not be in the cached index yet, such as during a large import.
        if query := vectors.query_for(self.space, key):
            same = self.likeness in (None, self.space)
            return Anchor(query, [key], key, query if same else vectors.query_for(cast(Space, self.likeness), key))
        if self.ranker.has_story_pins(key):
            return Anchor(None, [key], key)
        cause = "has no vector in" if self.space.is_imported else "has no words known to"
        raise Refusal(f"The article “{article_id}” {cause} the model “{self.space.name}”. Try another model.")

    def _from_history(self, article_ids: Sequence[str], sees_embargoed: bool) -> Anchor:
        if not 1 <= len(article_ids) <= selectors.MOST_READ:
            raise Refusal(f"A reading history holds 1 to {selectors.MOST_READ} articles. Send the latest ones.")
        known = known_articles(self.space.corpus_id, self.version, article_ids)
        if unknown := [id for id in article_ids if id not in known]:
            raise selectors.no_such_article(self.space.corpus, unknown[0])
        if not sees_embargoed:
            self._check_released({id: key for id, key in known.items() if key})
        # An article that was read twice counts once, at its later place. A withdrawn one no longer counts.
        keys = [key for id in dict.fromkeys(reversed(article_ids)) if (key := known[id])][::-1]
        rows = self.ranker.measure.usable_rows(keys)
        if (rows == MISSING).all():
            raise Refusal(f"Those articles are all withdrawn or unknown to “{self.space.name}”. Send other ones.")
        return Anchor(self.ranker.measure.profile(rows[rows != MISSING]), keys)

    def _from_text(self, text: str) -> Anchor:
        if len(text) > selectors.LONGEST_TEXT:
            raise Refusal(f"A text can have at most {selectors.LONGEST_TEXT:,} characters. Send its opening.")
        query, likeness_query = _place(self.space, text), None
        if self.likeness:
            with suppress(Refusal):  # That model cannot place it, so nothing can be shown to be its near-duplicate.
                likeness_query = query if self.likeness == self.space else _place(self.likeness, text)
        return Anchor(query, likeness_query=likeness_query)

    def _explain(self, found: list[dict[str, Any]], picks: list[Pick], source: str) -> None:
        for item, text in zip(found, read_texts(pick.key for pick in picks), strict=True):
            item["explanation"] = asdict(vectors.explain(self.space, source, text))


def check_count(n: int, *, explain: bool = False) -> None:
    most = selectors.MOST_EXPLAINED if explain else selectors.MOST_RECOMMENDATIONS
    if not 1 <= n <= most:
        raise Refusal(f"Ask for 1 to {most:,} recommendations{' with explanations' if explain else ''}, not {n}.")


def _place(space: Space, text: str) -> Query:
    placed = [place_texts(part.space, [text.encode(errors="replace").decode()]) for part in parts_of(space)]
    if any(empty[0] for _, empty in placed):
        raise Refusal(f"The text has no words known to the model “{space.name}”. Send a longer one.")
    return [vector for vector, _ in placed]


_cached: dict[tuple[int, bool], Recommender] = {}


def recommender_for(space: Space, *, use_rules: bool = True) -> Recommender:
    return recommender_at(_stamp(space), use_rules=use_rules)


def recommender_at(stamp: Stamp, *, use_rules: bool = True) -> Recommender:
    key = (stamp.space_id, use_rules)
    if (cached := _cached.get(key)) and cached.holds_for(stamp):
        return cached
    # Requests wait here, rather than answer from the old one, so that a withdrawal takes effect at once.
    with index_of(stamp.corpus_id, stamp.corpus_created_at).lock:
        stamp = _stamp(Space(pk=stamp.space_id))
        if (cached := _cached.get(key)) and cached.holds_for(stamp):
            return cached
        if cached and _is_untouched(cached, stamp):
            cached.stamp = stamp
            return cached
        serving = selectors.serving_of(stamp.corpus_id)
        made = _build(stamp, serving.rules, serving.near_duplicate_model) if use_rules else _build(stamp)
        _cached.pop(key, None)
        for oldest in list(_cached)[:-MODELS_CACHED]:
            _cached.pop(oldest, None)
        _cached[key] = made
        return made


def _is_untouched(cached: Recommender, stamp: Stamp) -> bool:
    """Whether all that happened is that other models stored vectors, as each does after every new article."""
    if not cached.holds_for(stamp._replace(vector_editions=cached.stamp.vector_editions)):
        return False
    index, ranker = index_of(stamp.corpus_id, stamp.corpus_created_at), cached.ranker
    in_use = [(cached.space, ranker.measure), *([(cached.likeness, ranker.likeness)] if cached.likeness else [])]
    return all(index.measure(space).parts == measure.parts for space, measure in in_use)


def trial_recommender(space: Space, rules: Rules, likeness: Space | None) -> Recommender:
    """Under rules that have not been saved."""
    return _build(_stamp(space), rules, likeness)


def _stamp(space: Space) -> Stamp:
    if stamp := lookups.stamp_of(space):
        return stamp
    raise UnknownName(_DELETED)


def _build(stamp: Stamp, rules: Rules = NO_RULES, likeness: Space | None = None) -> Recommender:
    space = get_or_refuse(ready_spaces(), _DELETED, pk=stamp.space_id)
    selectors.check_has_vectors(space)
    index = index_of(stamp.corpus_id, stamp.corpus_created_at)
    with index.lock:
        index.catch_up(stamp.corpus_version)
        catalogue, version, measure = index.catalogue, index.corpus.version, index.measure(space)
        judge: Measure | None = index.measure(likeness) if likeness and likeness != space else None
    named = known_articles(stamp.corpus_id, version, rules.article_ids)
    key_of = {id: key for id, key in named.items() if key}
    ranker = Ranker(measure, catalogue, rules, now=time.time(), key_of=key_of, likeness=judge)
    return Recommender(space, stamp, version, ranker, likeness)
