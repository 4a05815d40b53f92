import pytest

from tests.results.crowd import import_model
from triangle_app.results import schedule
from triangle_app.studies.selectors import study_named


@pytest.fixture
def add_model(triangle, corpus, tmp_path):
    return lambda name, noise, **options: import_model(triangle, tmp_path, name, noise, **options)


@pytest.fixture
def create(triangle, add_model):
    """Launch a study of "truth", which simulated people follow, and of "rough", a noisy copy."""
    add_model("truth", 0)
    add_model("rough", 0.9)

    def launch(*options, name="trial", models="truth,rough"):
        design = [] if {"--design", "--protocol"} & set(options) else ["--design", "contested"]
        triangle("study", "create", name, "--corpus", "news", "--models", models, *design, *options)
        return study_named(name)

    return launch


@pytest.fixture
def work(run_jobs, monkeypatch):
    """What a worker does every few seconds, without its rest in between. Returns the jobs that ran."""
    monkeypatch.setattr(schedule, "REST_FACTOR", 0)

    def run():
        schedule.enqueue_refreshes()
        jobs = run_jobs()
        assert not [job.error for job in jobs if job.error]
        return jobs

    return run


@pytest.fixture
def no_charts(monkeypatch):
    """Drawing is most of a refresh, and most tests look at no chart."""
    monkeypatch.setattr("triangle_app.results.chart_rendering.inline_svgs", lambda charts: {})
