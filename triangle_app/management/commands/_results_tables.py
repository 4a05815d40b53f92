"""Results as sentences and tables for the terminal."""

from collections.abc import Iterator
from typing import Any

from triangle_app.management.output import Table
from triangle_app.results.formats import NONE, number, number_range, p_value, points, points_range, share, share_range

Document = dict[str, Any]


def readable_results(document: Document) -> Iterator[str | Table]:
    yield from filter(None, _summary(document))
    for section in (_models, _comparisons, _pairs, _ratings, _findings):
        if parts := list(section(document)):
            yield from ["", *parts]


def _summary(document: Document) -> Iterator[str]:
    progress, skipped = document["progress"], sum(document["skipped"].values())
    yield document["verdict"]["text"]
    yield document.get("next_step", "")
    yield document["decision"]["text"] if document["decision"] else ""
    if everybody := document["verdict_without_exclusions"]:
        yield f"With the {document['excluded_answers']:,} excluded answers: {everybody['headline']}"
    yield document["provenance"]
    yield (
        f"Answers counted: {document['answers']:,}. Evaluators: {document['evaluators']:,}. "
        f"Questions: {document['questions']:,}. Skips and ties: {skipped:,}. Unanswered: {progress['awaited']:,}."
    )
    yield progress["plan"]["text"] if progress["plan"] else ""


def _models(document: Document) -> Iterator[str | Table]:
    if not (models := [model for model in document["models"] if model["per_evaluator"]]):
        return
    yield Table(
        ["Model", "Agreement", "95% interval", "p", "Scope", "Mean*", "Variance*", "Chi²*", "Pooled p*"],
        [
            [
                model["name"] + (" (added afterwards)" if model["added_afterwards"] else ""),
                share(model["agreement"]),
                share_range(model["interval"]),
                p_value(model["p"]),
                model["scope"],
                share(model["mean_per_evaluator"]),
                number(model["variance"]),
                number(model["chi2"]),
                p_value(model["p_pooled"]),
            ]
            for model in models
        ],
    )
    yield "* As in the paper: on the questions asked, answers treated as independent. These never decide."


def _comparisons(document: Document) -> Iterator[Table]:
    if pairs := document["comparisons"]:
        yield Table(
            ["Model", "Against", "Gap (points)", "95% interval", "p (Holm)", "Scope", "Told apart"],
            [
                [
                    pair["a"],
                    pair["b"],
                    points(pair["difference"]),
                    points_range(pair["interval"]),
                    p_value(pair["p"]),
                    pair["scope"],
                    "yes" if pair["decided"] else "no",
                ]
                for pair in pairs
            ],
        )


def _pairs(document: Document) -> Iterator[Table]:
    if pairs := document.get("pairs"):
        yield Table(
            ["Pair", "Right", "Exact p", "Chi²", "Notice", "At most", "d′"],
            [
                [
                    " / ".join(pair["texts"]),
                    f"{pair['correct']} of {pair['people']}",
                    p_value(pair["p"]),
                    number(pair["chi2"]),
                    share(pair["discriminators"], 0),
                    share(pair["discriminators_at_most"], 0),
                    "∞" if pair["d_prime"] is None else number(pair["d_prime"]),
                ]
                for pair in pairs
            ],
        )


def _ratings(document: Document) -> Iterator[str]:
    for role in document.get("roles", []):
        yield f"Mean rating, {role['role']}: {number(role['mean'])} ({number_range(role['interval'])})"
    for model in document["models"]:
        if found := model.get("rank_correlation"):
            yield f"Rank correlation, {model['name']}: {number(found['mean'])} ({number_range(found['interval'])})"


def _findings(document: Document) -> Iterator[str]:
    if people := document.get("between_people"):
        yield (
            f"Two people agree {share(people['pairwise'], 0)} of the time, so a model can reach at most about "
            f"{share(people['ceiling'], 0)}{' (rough)' if people['rough'] else ''}."
        )
    yield from (system["text"] for system in document.get("systems", [])[:10])
    for model in document["models"]:
        if model["threshold"] and document["answers"]:
            yield f"{model['name']}: {model['threshold']['text']}"
    yield from (tuning["text"] for tuning in document["tunings"])


def people_table(people: list[Document]) -> Table:
    return Table(
        ["Evaluator", "Group", "Answers", "Flags", "Excluded"],
        [
            [
                person["name"],
                person["group"] or NONE,
                person["answers"],
                " ".join(person["flags"].values()) or NONE,
                (person["reason"] or "yes") if person["excluded"] else NONE,
            ]
            for person in people
        ],
    )


def votes_table(questions: list[Document]) -> Table:
    rows = []
    for question in questions:
        anchor = question["anchor"]["id"] if question["anchor"] else ""
        remarks = [question["remark"], *(f"Reported: {report['note']}" for report in question["reports"])]
        for place, option in enumerate(question["options"]):
            first = [question["number"], anchor, " ".join(remarks)] if place == 0 else ["", "", ""]
            rows.append([*first[:2], option["id"], option["people"], ", ".join(option["models"]), first[2]])
    return Table(["Question", "Anchor", "Text", "People", questions[0]["models_heading"], "Remarks"], rows)


def influence_table(tuning: Document) -> Table:
    return Table(["Model", "Influence"], [[name, share(part, 0)] for name, part in tuning["influence"].items()])
