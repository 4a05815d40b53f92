import csv
import io

import pytest

from triangle_app.files.articles import read_articles
from triangle_app.files.options import ReadOptions

COUNTS = {
    "messy/wordpress-export.xml": 54,
    "messy/guardian.rss": 55,
    "messy/jornal-de-noticias.rss": 36,
    "messy/google-ads-blog.atom": 25,
    "messy/infobae-semicolon.csv": 40,
    "messy/10kgnad-no-header.csv": 1028,
    "messy/detik-bom.csv": 330,
    "messy/chinese-news.xlsx": 1000,
    "news/allsides.jsonl.gz": 14_000,
    "news/ar.jsonl.gz": 2000,
    "news/fr.jsonl.gz": 633,
    "news/reuters-c50.jsonl.gz": 5000,
    "news/reuters21578.jsonl.gz": 19_043,
    "news/ru.jsonl.gz": 933,
    "news/zh.jsonl.gz": 90,
}


@pytest.mark.parametrize("name", COUNTS)
def test_a_real_file_gives_its_count_unaided(shared_data, name):
    assert sum(1 for _ in read_articles(shared_data / name)) == COUNTS[name]


def test_a_file_whose_text_column_is_a_summary_gives_its_count_after_one_question(shared_data, asks):
    path = shared_data / "messy/inshorts-cp1252.csv"
    with asks("text_column", "ctext"):
        list(read_articles(path))
    assert len(list(read_articles(path, options=ReadOptions(columns={"text": "ctext"})))) == 494


def test_a_zip_of_text_files_gives_what_its_json_gives(shared_data):
    def read(name):
        return [(article.title, article.text, article.category) for article in read_articles(shared_data / name)]

    assert read("news/bbc-txt.zip") == read("news/bbc.jsonl.gz")


@pytest.mark.parametrize(
    ("language", "encoding"),
    [("fr", "cp1252"), ("fr", "cp850"), ("ru", "cp1251"), ("ru", "cp866"), ("ar", "cp1256"), ("zh", "gbk")],
)
def test_real_text_is_read_in_the_encodings_that_excel_saves(shared_data, saved, language, encoding):
    articles = list(read_articles(shared_data / f"news/{language}.jsonl.gz"))[:20]
    texts = [article.text.encode(encoding, "ignore").decode(encoding).strip() for article in articles]
    content = io.StringIO()
    csv.writer(content, delimiter=";").writerows([("id", "text"), *enumerate(texts)])
    assert [article.text for article in read_articles(saved("news.csv", content.getvalue(), encoding))] == texts
