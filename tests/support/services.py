"""Throwaway servers on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=60, what="the condition"):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def postgres_folder():
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True), shutil.which("initdb")]
    return Path(found[0]).resolve().parent if found[0] else None


class Postgres:
    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="triangle-postgres-"))
        self.user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root.
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "-D", "data", "-U", "triangle", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "-N")
        self.start()

    def _run(self, program, *arguments, check=True):
        command = [postgres_folder() / program, *arguments]
        subprocess.run(command, cwd=self.folder, user=self.user, check=check, capture_output=True)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        self._run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", options)

    def crash(self):
        self._run("pg_ctl", "stop", "-w", "-D", "data", "-m", "immediate", check=False)

    def new_database(self, template="template1"):
        name = f"triangle_{uuid.uuid4().hex[:8]}"
        self._run("createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "triangle", "-T", template, name)
        return f"postgres://triangle@127.0.0.1:{self.port}/{name}"

    def remove(self):
        self.crash()
        shutil.rmtree(self.folder, ignore_errors=True)


class Redis:
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_until(lambda: is_listening(self.port), what="Redis")

    def crash(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def running(program, arguments, port, files=None, **environment):
    """Run a server in a folder of its own, as nobody if this is root. Skips the test if it is not installed."""
    if not (path := shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip(f"{program} is not installed")
    user = "nobody" if os.geteuid() == 0 and program != "minio" else None
    with tempfile.TemporaryDirectory(prefix=f"triangle-{program}-") as folder, tempfile.TemporaryFile() as log:
        if user:
            shutil.chown(folder, user)
        for name, text in (files or {}).items():
            Path(folder, name).write_text(text)
        environment = os.environ | environment | {"HOME": folder}
        process = subprocess.Popen([path, *arguments], cwd=folder, user=user, env=environment, stdout=log, stderr=log)
        try:
            wait_until(lambda: process.poll() is not None or is_listening(port), what=program)
            assert process.poll() is None, os.pread(log.fileno(), 4000, 0)
            yield
        finally:
            process.kill()
            process.wait()


@contextmanager
def pgbouncer(database_url):
    """The address of the same database, through a pooler in transaction mode that rotates its connections."""
    port, database = free_port(), urlsplit(database_url)
    config = f"""
[databases]
* = host=127.0.0.1 port={database.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = users
pool_mode = transaction
server_round_robin = 1
"""
    with running("pgbouncer", ["config.ini"], port, {"config.ini": config, "users": '"triangle" ""\n'}):
        yield f"postgres://triangle@127.0.0.1:{port}{database.path}"


@contextmanager
def s3_bucket():
    """A client of a new MinIO server, and the settings that make Triangle keep its files there."""
    import boto3

    port, keys = free_port(), {"aws_access_key_id": "triangle", "aws_secret_access_key": uuid.uuid4().hex}
    login = dict(zip(("MINIO_ROOT_USER", "MINIO_ROOT_PASSWORD"), keys.values(), strict=True))
    arguments = ["server", "--quiet", "--address", f"127.0.0.1:{port}", "data"]
    with running("minio", arguments, port, MINIO_UPDATE="off", MINIO_BROWSER="off", **login):
        endpoint = f"http://127.0.0.1:{port}"
        client = boto3.client("s3", endpoint_url=endpoint, region_name="us-east-1", **keys)
        client.create_bucket(Bucket="shared")
        settings = {"TRIANGLE_S3_BUCKET": "shared", "TRIANGLE_S3_ENDPOINT": endpoint}
        yield (
            client,
            settings | {name.upper(): key for name, key in keys.items()} | {"AWS_EC2_METADATA_DISABLED": "true"},
        )
