"""Real processes, killed in the middle of their work."""

import csv
import os
import signal
import subprocess
import threading
import time
from http.client import HTTPException

import pytest

from tests.support import news
from tests.support.evaluators import fetch, has_question, hidden_fields
from tests.support.services import wait_until

PEOPLE, QUESTIONS = 6, 40


class Crowd:
    """People who answer, and send the same form again until it is acknowledged, as somebody pressing reload does."""

    def __init__(self, site, news_file):
        self.site, self.acknowledged, self.failures = site, [], 0
        site.json("corpus", "import", "news", news_file)
        site.json("model", "train", "news", "lda", "--kind", "lda", "--topics", "3,8")
        sizes = ["--evaluators", PEOPLE, "--questions", QUESTIONS, "--design", "graded"]
        site.json("study", "create", "s", "--corpus", "news", "--models", "lda-3,lda-8", *sizes)
        links = site.json("study", "links", "s")["links"]
        self.threads = [threading.Thread(target=self.take_part, args=[link], daemon=True) for link in links]

    def start(self):
        for thread in self.threads:
            thread.start()

    def send(self, url, form):
        def once():
            try:
                return fetch(url, form)
            except (OSError, HTTPException):
                self.failures += 1

        return wait_until(once, what="the server to come back")

    def take_part(self, link):
        page = self.send(link["url"], {"start": "yes"})
        while has_question(page):
            form = hidden_fields(page)
            side = "left" if int(form["position"]) % 3 else "right"
            page = self.send(link["url"], form | {"choice": side})
            self.acknowledged.append((link["evaluator"], form["position"], side))
            time.sleep(0.02)

    def wait_for(self, answers):
        wait_until(lambda: len(self.acknowledged) >= answers, what=f"{answers} answers")

    def check_every_answer_is_there_once(self, tmp_path):
        for thread in self.threads:
            thread.join(90)
        self.site.json("study", "export", "s", out := tmp_path / "answers.csv")
        stored = [
            (row["evaluator"], row["position"], row["side"]) for row in csv.DictReader(out.open(encoding="utf-8-sig"))
        ]
        assert self.failures > 0
        assert len(stored) == PEOPLE * QUESTIONS
        assert sorted(stored) == sorted(self.acknowledged)


def test_killing_the_web_server_loses_no_answer(site, news_file, tmp_path):
    crowd = Crowd(site, news_file)
    crowd.start()
    for answers in (30, 120):
        crowd.wait_for(answers)
        site.kill(site.web)
        site.start_web()
    crowd.check_every_answer_is_there_once(tmp_path)


def test_a_postgres_crash_loses_no_answer_and_the_page_says_so(scaled_out, postgres, news_file, tmp_path):
    crowd = Crowd(scaled_out.start(), news_file)
    link = scaled_out.json("study", "links", "s")["links"][0]["url"]
    crowd.start()
    crowd.wait_for(60)
    postgres.crash()
    try:
        with pytest.raises(OSError, match="503") as failure:
            fetch(link)
        assert "was not saved" in failure.value.read().decode()
    finally:
        postgres.start()
    crowd.check_every_answer_is_there_once(tmp_path)
    assert link.split("/")[-2] not in scaled_out.log.read_text()


def queue_demo(site):
    site.shell("from triangle_app.jobs.services import enqueue; enqueue('site.demo', 'Demo', {})")


def job_processes(parent):
    listing = subprocess.run(["pgrep", "-P", str(parent.pid), "-f", "jobs.child"], capture_output=True, text=True)
    return [int(pid) for pid in listing.stdout.split()]


def demo_is_done(site):
    return site.shell("print(Job.objects.get(kind='site.demo').state)") == "done"


def test_a_job_survives_its_worker_and_the_broker_being_killed(scaled_out, redis):
    site = scaled_out
    site.json("study", "list")
    site.start_worker()
    queue_demo(site)
    (child,) = wait_until(lambda: job_processes(site.worker), what="the job to start")
    wait_until(lambda: site.json("corpus", "list")["corpora"], what="the job to be part of the way")
    site.kill(site.worker)
    redis.crash()
    wait_until(lambda: subprocess.run(["ps", "-o", "stat=", "-p", str(child)], capture_output=True).stdout[:1] in b"Z")

    # Rather than wait out the silence after which a worker is taken for dead, say that it has passed.
    site.shell("Job.objects.update(heartbeat_at='2000-01-01T00:00Z')")
    site.start_worker()
    wait_until(lambda: demo_is_done(site), seconds=120, what="the job to be done again")
    assert [study["name"] for study in site.json("study", "list")["studies"]] == [
        "demo-published-ratings",
        "demo-try-it",
    ]
    assert site.json("corpus", "list")["corpora"][0]["articles"] == 350


def test_a_job_whose_process_is_killed_runs_again(embedded):
    embedded.start()
    queue_demo(embedded)
    (child,) = wait_until(lambda: job_processes(embedded.web), what="the job to start")
    os.kill(child, signal.SIGKILL)
    wait_until(lambda: demo_is_done(embedded), seconds=120, what="the job to be done again")
    assert embedded.shell("print(Job.objects.get(kind='site.demo').attempts)") == "2"


def test_a_killed_import_or_training_leaves_nothing_to_see_and_can_be_repeated(embedded, tmp_path):
    def kill_when(command, under_way):
        process = embedded.spawn(*command)
        wait_until(under_way, what=f"{command[0]} to be under way")
        embedded.kill(process)

    assert embedded.json("corpus", "list")["corpora"] == []
    importing = ["corpus", "import", "news", news.write_jsonl(tmp_path / "many.jsonl", news.articles(20_000))]
    kill_when(importing, lambda: embedded.count_rows("triangle_app_revision"))
    assert embedded.json("corpus", "list")["corpora"] == []
    assert embedded.json(*importing)["added"] == embedded.count_rows("triangle_app_revision") == 20_000

    training = ["model", "train", "news", "m", "--kind", "lda", "--topics", "5,10"]
    kill_when([*training, "--passes", 40], lambda: "m-10: " in embedded.log.read_text())
    assert embedded.json("model", "list")["models"] == []
    embedded.json(*training)
    assert len(embedded.json("model", "list")["models"]) == 2


def test_a_celery_message_alone_runs_a_job(scaled_out):
    """The job is not due for an hour, so polling cannot be what finds it."""
    scaled_out.json("study", "list")
    scaled_out.start_worker()
    scaled_out.shell(
        "from triangle_app.jobs import broker, services;"
        "broker.announce(services.enqueue('corpora.delete', 'Nothing', {'corpus': 0}, delay=3600).pk, 0)",
    )
    wait_until(lambda: scaled_out.shell("print(Job.objects.get().state)") == "done", what="the message")
    assert scaled_out.run("worker", "--check").returncode == 0
