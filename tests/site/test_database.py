import pytest
from django.db import IntegrityError, connection

from triangle_app.database import BATCH_ROWS, insert_rows
from triangle_app.jobs.models import Worker

SEEN = "2024-01-01 00:00:00"


def pragmas():
    names = ("synchronous", "wal_autocheckpoint", "ignore_check_constraints") if connection.vendor == "sqlite" else ()
    with connection.cursor() as cursor:
        return [cursor.execute(f"PRAGMA {name}").fetchone() for name in names]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("count", [300, BATCH_ROWS + 300])
def test_a_batch_that_fails_stores_nothing_and_leaves_the_connection_as_it_was(count):
    before, names = pragmas(), [[f"worker {number}"] for number in range(count)]
    with pytest.raises(IntegrityError):
        insert_rows(Worker, ["name"], [*names, names[0]], count + 1, seen_at=SEEN)
    assert (Worker.objects.count(), pragmas()) == (0, before)
    insert_rows(Worker, ["name"], names, count, seen_at=SEEN)
    assert (Worker.objects.count(), pragmas()) == (count, before)
