from contextlib import nullcontext

import pytest
from django.db import IntegrityError, connection

from triangle_app import database
from triangle_app.corpora.models import Body
from triangle_app.database import column_batches, insert_rows, last_key, unchecked
from triangle_app.jobs.models import Worker

SEEN = "2024-01-01 00:00:00"


def pragmas():
    names = ("synchronous", "wal_autocheckpoint", "ignore_check_constraints", "foreign_keys")
    with connection.cursor() as cursor:
        return [cursor.execute(f"PRAGMA {name}").fetchone() for name in names if connection.vendor == "sqlite"]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("checks", [nullcontext, unchecked])
def test_a_batch_that_fails_stores_nothing_and_leaves_the_connection_as_it_was(checks):
    count = 300
    before, names = pragmas(), [[f"worker {number}"] for number in range(count)]
    with pytest.raises(IntegrityError), checks():
        insert_rows(Worker, ["name"], [*names, names[0]], count + 1, seen_at=SEEN)
    assert (Worker.objects.count(), pragmas()) == (0, before)
    with checks():
        insert_rows(Worker, ["name"], names, count, seen_at=SEEN)
    assert (Worker.objects.count(), pragmas()) == (count, before)


@pytest.mark.parametrize("count", [0, 1, 6, 7])
def test_columns_come_in_the_order_of_their_keys_and_no_further_than_the_last(db, monkeypatch, count):
    monkeypatch.setattr(database, "ROWS_PER_READ", 3)
    texts = [f'é "{number}" \\ \n🙂' for number in range(count)]
    insert_rows(Body, ["id", "text"], [(2 * key + 1, text) for key, text in enumerate(texts)][::-1])
    last = last_key(Body.objects.all())
    insert_rows(Body, ["id", "text"], [(100, "later")])
    assert [text for (column,) in column_batches(Body.objects.all(), ["text"], last) for text in column] == texts
