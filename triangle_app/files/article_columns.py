"""Which column holds what in a file of articles: by name where the name is known, and otherwise by contents."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from triangle_app.files.columns import Names, Settled, column_question, listed, names_in
from triangle_app.files.dates import parse_date
from triangle_app.files.markup import without_markup
from triangle_app.files.records import Column, Report, Row
from triangle_app.files.values import as_text


def _column(name: str, synonyms: str, required: bool = False) -> Column:
    return Column(name, tuple(synonyms.split()), required)


ARTICLE_COLUMNS = (
    _column(
        "text",
        "body_text body content full_text article_text article_body article_content content_text story_text "
        "post_content plain_text main_text body_html content_html content_encoded html story article document "
        "texte contenu corps texto contenido cuerpo conteudo corpo inhalt artikeltext testo contenuto tekst inhoud "
        "treść metin içerik konten isi текст содержание النص نص المحتوى 正文 内容 內容 本文 본문 내용",
        required=True,
    ),
    _column(
        "id",
        "article_id doc_id document_id post_id story_id news_id item_id content_id uuid guid uid identifier "
        "identifiant identificador kennung идентификатор ид номер المعرف 编号 編號",
    ),
    _column(
        "title",
        "headline headlines heading web_title post_title article_title header titre titulo titular titel "
        "überschrift schlagzeile titolo kop tytuł başlık judul заголовок название العنوان عنوان 标题 標題 タイトル "
        "見出し 제목",
    ),
    _column(
        "url",
        "link web_url article_url permalink canonical_url href read_more lien enlace ссылка الرابط 链接 网址",
    ),
    _column(
        "published",
        "published_at published_date publish_date publication_date date_published pub_date published_on "
        "published_time publication_time publish_datetime release_date "
        "web_publication_date first_published publish_time date_gmt post_date_gmt post_date date datetime "
        "created_at created timestamp date_de_publication fecha fecha_de_publicacion datum veröffentlicht "
        "data_de_publicacao tarih tanggal tgl_publikasi дата дата_публикации التاريخ 发布时间 日期 时间 日付 날짜",
    ),
    _column(
        "category",
        "section_name section categories topic desk news_desk categorie rubrique categoria seccion kategorie "
        "ressort rubrik kategori категория рубрика التصنيف القسم 分类 类别 カテゴリ 분류",
    ),
    _column("tags", "tag keywords topics labels kw mots_clés etiquetas schlagwörter stichwörter теги 标签 关键词"),
    _column("author", "authors byline creator writer auteur autor autore penulis автор الكاتب 作者 著者"),
    _column("source", "source_name publisher publication outlet fuente quelle fonte sumber источник المصدر 来源"),
    _column("language", "lang language_code in_language locale langue idioma sprache lingua taal bahasa язык 语言"),
    _column(
        "summary",
        "standfirst lead lede dek teaser trail_text custom_excerpt excerpt description abstract lead_paragraph snippet "
        "chapo résumé resumen resumo zusammenfassung ringkasan аннотация 摘要",
    ),
    _column(
        "image",
        "image_url url_to_image feature_image featured_image cover_image top_image main_image thumbnail thumbnail_url "
        "jetpack_featured_media_url imagen imagem bild",
    ),
    _column("other_categories", ""),
)
# These say how to treat a row, and are not stored.
CONTROL_COLUMNS = (
    _column("status", "post_status pub_status publication_status publish_status"),
    _column("draft", "is_draft"),
    _column("protected", "content.protected password post_password password_protected private is_private"),
    _column("is_published", ""),
    _column(
        "embargo",
        "embargoed embargo_until embargoed_until embargo_date embargo_time not_before publish_at publish_on "
        "release_at scheduled_at scheduled_for go_live go_live_at live_at",
    ),
    _column("text_format", ""),
    _column("wire_version", ""),  # When an agency sent this version of an item, and its number.
)
CLEARLY_LONGER = 2.5
_API_ERROR = re.compile("error|message|detail|fault", re.IGNORECASE)
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


@dataclass(frozen=True)
class _Contents:
    """What one column of the sample holds."""

    name: str
    values: list[str]  # The cells that are filled.
    length: float  # Averaged over every row, so that a column which is nearly empty is short.

    @classmethod
    def of(cls, name: str, rows: list[Row]) -> "_Contents":
        values = [without_markup(as_text(row.cells.get(name, ""), "\n")[:20_000]) for row in rows]
        return cls(name, [value for value in values if value], sum(map(len, values)) / len(rows))

    def mostly(self, test: Callable[[str], object]) -> bool:
        return sum(bool(test(value)) for value in self.values) > 0.8 * len(self.values)

    @property
    def is_prose(self) -> bool:
        return self.mostly(lambda value: len(value[:200].split()) > 2 or _UNSPACED_SCRIPT.search(value[:200]))

    @property
    def opening(self) -> list[str]:
        return [re.sub(r"\W", "", value[:200])[:60] for value in self.values[:3]]

    def repeats(self, other: "_Contents") -> bool:
        """Whether this is the same text again, as when an API gives a body with and without its HTML."""
        return self.opening == other.opening and 0.8 * other.length < self.length < 1.25 * other.length


def settle_article_columns(sample: list[Row], names: Names, report: Report, label: str) -> Settled:
    """The columns that names alone would not find, or would get wrong."""
    file, present = sample[0].file, names_in(sample)
    settled = names.given(sample, among_others=file != label)
    dates = names.called("published", present)
    if "published" not in settled and dates and _is_switch(dates[0], sample):
        settled |= {"is_published": dates[0], "published": dates[1] if dates[1:] else None}
    found = names.match(present, settled)
    taken = {name for column, name in found.items() if column not in ("text", "summary")}
    free = [_Contents.of(name, sample) for name in present if name not in taken]
    has_text = "text" in found or any(column.is_prose for column in free)
    if not has_text and len(found) > 1 and found.keys() & {"id", "url"}:
        return settled  # It can only change the details of articles that are already stored.
    if "text" not in settled:
        settled["text"] = _find_text(file, free, names, sample)
    text = settled["text"] or ""
    if not names.called("text", [text]):
        if "text" not in names.options.columns:
            report.note(f"The text in {file} was taken from the column “{text}”.")
        others = [column for column in free if column.name != text and not names.meaning(column.name)]
        found = names.match(present, settled)
        for column, name in _find_details(others).items():
            if column not in found and column not in settled and (column != "published" or "embargo" not in found):
                settled[column] = name
                report.note(f"The column “{name}” in {file} was taken as “{column}”.")
    return settled


def _is_switch(name: str, sample: list[Row]) -> bool:
    values = {str(row.cells.get(name, "")).lower() for row in sample} - {""}
    return bool(values) and values <= {"true", "false", "yes", "no", "1", "0"}


def _find_text(file: str, free: list[_Contents], names: Names, sample: list[Row]) -> str:
    by_name = {column.name: column for column in free}
    named = [by_name[name] for name in names.called("text", by_name)]
    prose = sorted((column for column in free if column.is_prose), key=lambda column: -column.length)
    # A name such as “article” may head a column of numbers, and “content” one that an API left empty.
    likely = [column for column in named if column.is_prose or column.name == "text"]
    if likely or (named and not prose):
        best = (likely or named)[0]
        rivals = [
            column
            for column in prose
            if column is not best
            and not column.repeats(best)
            and column.length * (CLEARLY_LONGER if column in named else 1 / CLEARLY_LONGER) > best.length
            and (column in named or column.length > 200)
            # Lines of JSON from two sources may each have their own name for the text.
            and (column not in named or any(best.name in row.cells and column.name in row.cells for row in sample))
        ]
    elif prose and not (len(sample) == 1 and _API_ERROR.search(prose[0].name)):
        best = prose[0]
        rivals = [
            column for column in prose[1:] if column.length * CLEARLY_LONGER > best.length and not column.repeats(best)
        ]
    else:
        question = (
            f"No column of {file} holds the text of articles (its columns are {listed(names_in(sample))}); "
            "check that it is the right file, or choose the column."
        )
        raise column_question(question, "text", names_in(sample), sample)
    if not rivals:
        return best.name
    candidates = sorted([best, *rivals], key=lambda column: -column.length)
    question = f"Which column of {file} holds the text of the articles?"
    raise column_question(question, "text", [column.name for column in candidates], sample)


def _has_several_words(value: str) -> bool:
    return " " in value or bool(_UNSPACED_SCRIPT.search(value))


def _find_details(columns: list[_Contents]) -> dict[str, str]:
    """In a file whose names say nothing, a detail is taken from the only column that looks like it."""
    candidates: dict[str, list[str]] = {}
    for column in columns:
        if not column.values:
            continue
        distinct = len(set(column.values)) / len(column.values)
        if column.mostly(lambda value: value.startswith(("http://", "https://"))):
            detail = "url"
        elif column.mostly(lambda value: len(value) < 35 and not value.isdigit() and parse_date(value)):
            detail = "published"
        elif distinct > 0.8 and column.length < 150 and column.mostly(_has_several_words):
            detail = "title"
        elif distinct < 0.3 and column.length < 30 and not column.mostly(str.isdigit):
            detail = "category"
        else:
            continue
        candidates.setdefault(detail, []).append(column.name)
    return {detail: found[0] for detail, found in candidates.items() if len(found) == 1}
