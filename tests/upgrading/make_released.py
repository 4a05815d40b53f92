"""Makes the home and the backup in released/, with the code of the first release (commit 7a03cab).

    python tests/upgrading/make_released.py CHECKOUT

The articles are generated, and the answers are simulated.
"""

import html
import json
import os
import random
import sqlite3
import sys
import tempfile
import threading
import zipfile
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

HERE = Path(__file__).resolve().parent
FEED = """<rss version="2.0"><channel><title>Wire</title><item><guid>wire-1</guid><title>Storm at the stadium</title>
<link>https://wire.invalid/1</link><category>weather</category><pubDate>Mon, 06 May 2024 09:00:00 GMT</pubDate>
<description>Storm rain flood wind at the stadium, where the referee and the fans saw thunder.</description>
</item></channel></rss>"""


class Feed(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(FEED.encode())


def add_articles_and_models(triangle):
    import numpy as np

    from tests.support import news

    rows = [row | {"url": f"https://news.invalid/{row['id']}", "tags": ["café"]} for row in news.articles(60)]
    triangle("corpus", "import", "news", news.write_jsonl(Path("news.jsonl"), rows))
    triangle("model", "train", "news", "lda", "--kind", "lda", "--topics", "3,8")
    triangle("model", "train", "news", "tfidf", "--kind", "tfidf")
    for kind in ("lsa", "gensim-lda", "doc2vec"):
        triangle("model", "train", "news", kind, "--kind", kind, "--topics", "6")
    np.savez("own.npz", ids=[row["id"] for row in rows], vectors=np.random.default_rng(0).normal(size=(60, 4)))
    triangle("model", "import", "news", "imported", "own.npz", "--distance", "cosine")
    return rows


def take_part(study, most):
    """Each evaluator answers so many questions, mostly as the first model would."""
    from django.test import Client

    from tests.support.evaluators import answer_all

    rng, distances = random.Random(0), study.judges.order_by("pk").first().distances
    for person, count in zip(study.evaluators.order_by("pk"), most, strict=False):

        def choose(page, person=person):
            question = person.assignments.filter(answer=None).order_by("position").first().question
            shown = [html.unescape(page).index(text.title + "<") for text in (question.a, question.b)]
            nearer = distances[question.number].argmin()
            return "left" if (shown[nearer] == min(shown)) == (rng.random() < 0.85) else "right"

        answer_all(Client(), person.get_absolute_url(), choose, most=count)


def add_studies(triangle):
    from triangle_app.studies.selectors import study_named

    for name, questions, most in (("closed", 20, [20, 20, 20, 20]), ("open", 8, [8, 3, 2])):
        sizes = ["--questions", questions, "--evaluators", 4]
        triangle("study", "create", name, "--corpus", "news", "--models", "tfidf,lda-3,lda-8", *sizes)
        take_part(study_named(name), most)
    Path("people.csv").write_text("name,email,group\nZoë,zoe@news.invalid,desk\n")
    triangle("study", "people", "open", "people.csv")
    triangle("study", "evaluator", "open", "e3", "--drop-out")
    triangle("study", "evaluator", "closed", "e4", "--exclude", "Answered at random")
    triangle("study", "close", "closed")
    triangle("model", "tune", "closed", "blend", "--method", "blend")
    triangle("study", "create", "draft", "--corpus", "news", "--models", "lda-3,lsa", "--evaluators", 2, "--draft")


def add_the_rest(triangle, rows):
    from django.core.files.uploadedfile import SimpleUploadedFile
    from django.test import Client

    from tests.support import news
    from triangle_app.accounts.models import User
    from triangle_app.feeds.models import Feed as StoredFeed
    from triangle_app.jobs.models import Job
    from triangle_app.jobs.running import Attempt, claim

    new, embargoed = news.articles(2, seed=1)
    edited, copy = rows[5] | {"text": rows[5]["text"] + " Corrected."}, rows[7] | {"id": "copy", "url": ""}
    later = [edited, copy, new, embargoed | {"published": "2999-01-01T00:00:00Z"}]
    triangle("corpus", "import", "news", news.write_jsonl(Path("later.jsonl"), later), "--update")
    triangle("corpus", "withdraw", "news", "n0-059")
    with HTTPServer(("127.0.0.1", 0), Feed) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        triangle("feed", "add", "news", f"http://127.0.0.1:{server.server_port}/rss")
        triangle("feed", "poll", "news")
    StoredFeed.objects.update(url="https://wire.invalid/rss", due_at="2999-01-01T00:00Z")
    triangle("serving", "promote", "lda-8", "--note", "First")
    triangle("serving", "promote", "tfidf", "--study", "closed")
    triangle("serving", "rules", "news", "--blocked-categories", "arts", "--pinned-articles", "n0-002")

    admin, client = User(username="ada", role="admin"), Client()
    admin.set_password("a-long-test-password")
    admin.save()
    client.force_login(admin, backend="django.contrib.auth.backends.ModelBackend")
    pairs = "candidate,references\nthe cat sat,the cat sat down\na dog ran,the dog ran off\n"
    client.post("/scoring/", {"file": SimpleUploadedFile("summaries.csv", pairs.encode())})
    for job in Job.objects.filter(state="queued").order_by("pk"):
        Attempt(claim(job.pk)).perform()
    return {"token": triangle("token", "create", "site")["token"], "password": "a-long-test-password"}


def main(checkout, home):
    sys.path.insert(0, str(checkout))
    os.chdir(home)
    os.environ.update(TRIANGLE_HOME=str(home), TRIANGLE_PRIVATE_FEEDS="1", USER="ada", LOGNAME="ada")
    from observe import observe, start, triangle

    start()
    rows = add_articles_and_models(triangle)
    add_studies(triangle)
    keys = add_the_rest(triangle, rows)
    triangle("backup", HERE / "released/backup.zip")

    with closing(sqlite3.connect("triangle.sqlite3")) as database:
        # Commands record where their files were, which is of no use elsewhere.
        database.execute("UPDATE triangle_app_job SET arguments = '{}' WHERE from_command")
        database.commit()
        database.execute("VACUUM INTO 'compact.sqlite3'")
    with zipfile.ZipFile(HERE / "released/home.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write("compact.sqlite3", "triangle.sqlite3")
        for file in sorted(Path("files").rglob("*")):
            archive.write(file)
    (HERE / "released/expected.json").write_text(json.dumps({"keys": keys, "seen": observe(keys)}) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]).resolve(), Path(folder))
