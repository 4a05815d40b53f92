"""Prints what users see of the installation in TRIANGLE_HOME, through interfaces that every release must keep."""

import csv
import io
import json
import os
import re
import sys
import tempfile
from pathlib import Path

MODELS = ["lda-3", "lda-8", "tfidf", "lsa", "gensim-lda", "doc2vec", "imported", "blend"]
ANSWER_COLUMNS = ["evaluator", "anchor", "a", "b", "choice", "side", "position"]
ARTICLE_FIELDS = ["id", "title", "text", "url", "published", "category", "tags"]


def start():
    os.environ.update(DJANGO_SETTINGS_MODULE="triangle_app.settings", TRIANGLE_EXTRA_HOSTS="testserver")
    import django

    django.setup()


def triangle(*arguments):
    from django.core.management import call_command

    printed = io.StringIO()
    call_command(*map(str, arguments), "--json", stdout=printed)
    return json.loads(printed.getvalue())


def only(keys, rows):
    return [{key: row.get(key) for key in keys} for row in rows]


def exported(*command, suffix):
    with tempfile.TemporaryDirectory() as folder:
        triangle(*command, out := Path(folder) / f"out{suffix}")
        return out.read_text(encoding="utf-8-sig").splitlines()


def answers(study):
    rows = only(ANSWER_COLUMNS, csv.DictReader(exported("study", "export", study, suffix=".csv")))
    return sorted(" ".join(row.values()) for row in rows)


def nearest(model, article):
    found = triangle("recommend", model, article, "-n", 2, "--no-rules")["recommendations"]
    return [f"{row['distance']:.3f}" for row in found]


def carry_on(path):
    """Answer every question that is left, and return their numbers."""
    from django.test import Client

    positions, page = [], Client().post(path, {"start": "yes"}, follow=True).text
    while 'name="choice"' in page:
        positions.append(re.search(r'name="position" value="(\d+)"', page)[1])
        page = Client().post(path, {"position": positions[-1], "choice": "left"}, follow=True).text
    return positions


def observe(keys):
    from django.test import Client

    articles = only(ARTICLE_FIELDS, map(json.loads, exported("corpus", "export", "news", suffix=".jsonl")))
    results, links = triangle("study", "results", "closed"), triangle("study", "links", "open")["links"]
    admin = Client()
    admin.post("/login/", {"username": "ada", "password": keys["password"]})
    live = Client().get(
        "/api/corpora/news/recommendations?article=n0-004&n=4", headers={"Authorization": f"Bearer {keys['token']}"}
    )
    pages = ["/", "/jobs/", "/people/", "/scoring/files/1/", "/scoring/files/1/items/1/", "/corpora/1/", "/serving/1/"]
    pages += [f"/models/{pk}/" for pk in range(1, len(MODELS) + 1)] + [f"/studies/{pk}/" for pk in (1, 2, 3)]
    return {
        "articles": sorted(articles, key=lambda article: article["id"]),
        "search": sorted(
            set(re.findall(r"wire-1|n\d-\d+", json.dumps(triangle("corpus", "search", "news", "corrected"))))
        ),
        "studies": sorted(f"{study['name']} {study['state']}" for study in triangle("study", "list")["studies"]),
        "answers": {study: answers(study) for study in ("closed", "open")},
        "agreement": {model["name"]: model["agreement"] and f"{model['agreement']:.6f}" for model in results["models"]},
        "nearest": {model: nearest(model, "n0-000") for model in MODELS},
        "placed later": {model: nearest(model, "n1-000") for model in MODELS if model != "imported"},
        "live": [row["id"] for row in live.json()["recommendations"]],
        "feeds": only(["url", "minutes"], triangle("feed", "list")["feeds"]),
        "pages": {page: admin.get(page, follow=True).status_code for page in pages},
        "signed in": "Sign out" in admin.get("/").text,
        "links": only(["evaluator", "path"], links),
        "carried on": [carry_on(links[place]["path"]) for place in (1, 3)],
        "answers afterwards": len(answers("open")),
    }


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[2]))
    start()
    print(json.dumps(observe(json.loads(sys.argv[1]))))
