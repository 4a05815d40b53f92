"""A real installation in a scratch folder, driven through its command as users drive it."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

from tests.support.services import free_port, is_listening, wait_until

MANAGE = [sys.executable, str(Path(__file__).parents[2] / "manage.py")]
PASSWORD = "a-long-test-password"


class Installation:
    def __init__(self, home, **environment):
        self.home = Path(home)
        self.home.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = os.environ | {"TRIANGLE_HOME": str(home), "TRIANGLE_URL": self.url} | environment
        self.log = self.home / "processes.log"
        self.processes = []
        self.command = MANAGE

    def run(self, *arguments):
        command = [*self.command, *map(str, arguments)]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True)

    def json(self, *arguments):
        done = self.run(*arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def shell(self, code):
        done = self.run("shell", "-v0", "-c", code)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def spawn(self, *arguments):
        with self.log.open("a") as log:
            command = [*self.command, *map(str, arguments)]
            process = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log, start_new_session=True)
        self.processes.append(process)
        return process

    def start_web(self):
        self.web = self.spawn("serve", "--port", self.port)
        wait_until(lambda: self.web.poll() is not None or is_listening(self.port), what="the server")
        assert self.web.poll() is None, self.log.read_text()

    def start_worker(self):
        self.worker = self.spawn("worker")

    def start(self):
        self.start_web()
        if self.environment.get("CELERY_BROKER_URL"):
            self.start_worker()
        return self

    def kill(self, process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def stop(self):
        while self.processes:
            self.kill(self.processes.pop())

    def count_rows(self, table):
        """Visible or not, in an embedded installation."""
        with closing(sqlite3.connect(self.home / "triangle.sqlite3", timeout=30)) as database:
            return database.execute(f"SELECT COUNT(*) FROM {table}").fetchone()[0]

    def sign_up(self, page, username="ada", role="admin"):
        """Create an account in a browser page, which is then signed in."""
        page.goto(self.json("people", "invite", "--role", role)["url"])
        create_account(page, username)


def create_account(page, username):
    page.fill("[name=username]", username)
    page.fill("[name=password1]", PASSWORD)
    page.fill("[name=password2]", PASSWORD)
    page.get_by_role("button", name="Create the account").click()
