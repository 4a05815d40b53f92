import collections

import pytest
from django.db import connection

from triangle_app.studies.models import Answer
from triangle_app.studies.selectors import study_named


@pytest.mark.django_db(transaction=True)
def test_an_answer_that_does_not_fit_is_not_acknowledged(triangle, spaces, client):
    if connection.vendor != "sqlite":
        pytest.skip("only SQLite can be told that its disk is full")
    design = ["--design", "graded", "--questions", 60, "--evaluators", 1]
    triangle("study", "create", "s", "--corpus", "news", "--models", "lda-3,lda-8", *design)
    link = study_named("s").evaluators.get().get_absolute_url()
    client.post(link, {"start": "yes"})
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")
        cursor.execute("PRAGMA max_page_count = 1")
    try:
        responses = [client.post(link, {"position": n, "skip": "broken", "note": "x" * 2000}) for n in range(1, 20)]
    finally:
        connection.close()
    statuses = collections.Counter(response.status_code for response in responses)
    assert set(statuses) <= {302, 507}
    assert Answer.objects.count() == statuses[302]
    assert "disk is full" in responses[-1].text


def test_pages_warn_before_the_disk_is_full(researcher, monkeypatch):
    monkeypatch.setattr("triangle_app.templatetags.triangle.LOW_DISK_BYTES", 2**62)
    assert "disk is full or nearly so" in researcher.get("/").text
