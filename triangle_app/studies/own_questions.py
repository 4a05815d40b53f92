"""Studies whose questions come from a file."""

from dataclasses import replace

from evaluation.errors import Refusal
from evaluation.progress import Progress
from triangle_app.accounts.models import User
from triangle_app.corpora.services import store_articles
from triangle_app.files.articles import ArticleRecord
from triangle_app.studies.articles import ArticleIndex, study_corpus
from triangle_app.studies.building import free_name
from triangle_app.studies.creation import create_study
from triangle_app.studies.deletion import discard_own_texts
from triangle_app.studies.models import Study, new_token
from triangle_app.studies.protocols import PROTOCOLS
from triangle_app.studies.recipe import Recipe
from triangle_app.studies.uploads import Upload


def create_from_file(recipe: Recipe, upload: Upload, owner: User | None, progress: Progress) -> Study:
    """The cells are article ids. For odd one out they may be whole texts, such as an article and its rewrite."""
    columns, name = PROTOCOLS[recipe.protocol].columns, free_name(recipe.name)
    if not columns:
        raise Refusal("Rating screens are always drawn from the corpus. Leave the file out.")
    rows = upload.questions(columns)
    if recipe.protocol != Study.Protocol.ODD_ONE_OUT or _are_ids(recipe, rows):
        return create_study(recipe, given=list(rows.values()), row_numbers=list(rows), owner=owner, progress=progress)

    if blank := [row for row, cells in rows.items() if not all(cells)]:
        raise Refusal(f"Row {blank[0]} lacks one of its two texts. Fill it in, or remove the row.")
    given = [[f"row-{row}-{column}" for column in columns] for row in rows]
    texts = [
        ArticleRecord(id=article_id, text=text)
        for ids, cells in zip(given, rows.values(), strict=True)
        for article_id, text in zip(ids, cells, strict=True)
    ]
    corpus = store_articles(f"{name[:80]} texts {new_token()[:6]}", texts, listed=False, progress=progress).corpus
    try:
        recipe = replace(recipe, corpus=corpus.name)
        return create_study(recipe, given=given, row_numbers=list(rows), owner=owner, progress=progress)
    finally:
        discard_own_texts(corpus)


def _are_ids(recipe: Recipe, rows: dict[int, list[str]]) -> bool:
    """One known id settles it, and so do cells that are all single words: a mistyped id must not be shown as a text."""
    cells = [cell for row in rows.values() for cell in row]
    if all(cell.isascii() and " " not in cell for cell in cells):
        return True
    return bool(recipe.corpus) and not ArticleIndex(study_corpus(recipe.corpus)).revisions.keys().isdisjoint(cells)
