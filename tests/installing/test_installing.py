import os
import re
import shutil
import site
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

from tests.support.evaluators import fetch, has_question

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    return subprocess.run([*map(str, command)], check=True, capture_output=True, text=True, **options)


def test_a_wheel_outside_the_checkout_has_its_command_templates_and_styles(fresh, tmp_path):
    """It borrows this environment's libraries, to save minutes of downloading."""
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    run(sys.executable, "-m", "venv", "--without-pip", venv := tmp_path / "venv")
    (libraries,) = venv.glob("lib/*/site-packages")
    wheel = next(tmp_path.glob("*.whl"))
    run(sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "--no-deps", "--no-index", wheel)
    (libraries / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    fresh.command = [str(venv / "bin/triangle")]

    link = fresh.json("demo")["link"]
    fresh.start()
    assert has_question(fetch(link, {"start": "yes"}))
    assert "--ink" in fetch(f"{fresh.url}/static/css/app.css")
    assert "/invite/" in fresh.log.read_text()
    assert str(libraries) in fresh.run("shell", "-v0", "-c", "import triangle_app as t; print(t.__file__)").stdout


def test_the_package_and_the_pins_name_the_same_libraries():
    declared = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    pinned = dict(re.findall(r"^([\w-]+)\S*==(\S+)", (ROOT / "requirements.txt").read_text(), re.MULTILINE))
    assert {wanted.name: pinned[wanted.name] in wanted.specifier for wanted in declared} == dict.fromkeys(pinned, True)


def test_an_unsupported_python_gets_one_sentence(tmp_path):
    shutil.copy(ROOT / "run", tmp_path)
    done = subprocess.run([tmp_path / "run"], env=os.environ | {"PYTHON": "false"}, capture_output=True, text=True)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)
    assert "3.11, 3.12 or 3.13" in done.stderr


@pytest.mark.parametrize(("processor", "version"), [("x86_64", "15.1"), ("arm64", "13.6")])
def test_an_unsupported_mac_gets_one_sentence(tmp_path, processor, version):
    shutil.copy(ROOT / "run", tmp_path)
    for name, script in (
        ("uname", f'[ "$1" = -s ] && echo Darwin || echo {processor}'),
        ("sw_vers", f"echo {version}"),
    ):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "PYTHON": "false"}
    done = subprocess.run([tmp_path / "run"], env=environment, capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert f"this is {processor} with macOS {version}" in done.stderr


def test_commands_that_start_together_share_one_new_home(fresh):
    processes = [fresh.spawn("study", "list") for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0], fresh.log.read_text()
    assert (fresh.home / "secret-key").stat().st_mode & 0o077 == 0


def test_a_port_in_use_is_named(embedded):
    embedded.start()
    assert "Choose another --port" in embedded.run("serve", "--port", embedded.port).stderr


def test_every_compose_service_has_a_health_check_and_a_volume():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    assert set(services) == {"web", "worker", "postgres", "redis"}
    assert all(service["healthcheck"]["test"] and service["volumes"] for service in services.values())


def test_docker_accepts_the_compose_file():
    if not shutil.which("docker") or subprocess.run(["docker", "compose", "version"], capture_output=True).returncode:
        pytest.skip("Docker Compose is not installed")
    assert "triangle_database" in run("docker", "compose", "config", cwd=ROOT).stdout
