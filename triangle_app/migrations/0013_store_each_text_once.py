"""Texts move to a table of their own; withdrawals, hand edits and feeds' entries are recorded; search gets an index."""

from datetime import timedelta
from typing import Any

from django.core.management.color import no_style
from django.db import migrations, models
from django.utils import timezone

from triangle_app.corpora.identity import url_digest

# After every feed's next poll, which tells edited articles by their earlier revisions.
FIRST_PRUNING = timedelta(days=8)
MOVE_TEXTS = [
    # What an import that was killed left behind.
    """DELETE FROM triangle_app_revision WHERE added_in > (
        SELECT version FROM triangle_app_corpus WHERE id = corpus_id AND name NOT LIKE 'deleted/%'
    )""",
    """UPDATE triangle_app_revision SET removed_in = NULL WHERE removed_in > (
        SELECT version FROM triangle_app_corpus WHERE id = corpus_id AND name NOT LIKE 'deleted/%'
    )""",
    # A text takes the key of the first revision of its article that has it.
    """INSERT INTO triangle_app_body (id, text) SELECT id, text FROM triangle_app_revision AS this WHERE NOT EXISTS (
        SELECT 1 FROM triangle_app_revision AS earlier
        WHERE earlier.article_id = this.article_id AND earlier.corpus_id + 0 = this.corpus_id
        AND earlier.id + 0 < this.id AND earlier.text = this.text
    )""",
    """UPDATE triangle_app_revision AS this SET body_id = (
        SELECT MIN(first.id + 0) FROM triangle_app_revision AS first
        WHERE first.article_id = this.article_id AND first.corpus_id + 0 = this.corpus_id
        AND (first.id = this.id OR first.text = this.text)
    )""",
]
MARK_WITHDRAWN = """UPDATE triangle_app_revision AS this SET withdrawn = TRUE WHERE removed_in IS NOT NULL AND NOT EXISTS (
    SELECT 1 FROM triangle_app_revision AS later
    WHERE later.article_id = this.article_id AND later.corpus_id + 0 = this.corpus_id AND later.id + 0 > this.id
)"""
SEARCH_INDEX = {
    "sqlite": [
        "CREATE VIRTUAL TABLE triangle_app_searchentry USING fts5(words, content='', columnsize=0, tokenize='ascii')"
    ],
    "postgresql": [
        "CREATE TABLE triangle_app_searchentry (rowid bigint PRIMARY KEY, words tsvector NOT NULL)",
        "CREATE INDEX search_by_word ON triangle_app_searchentry USING gin (words)",
    ],
}


def run(editor: Any, statements: list[str]) -> None:
    if editor.connection.vendor == "postgresql":
        # Postgres alters no table whose foreign keys are still to be checked.
        editor.execute("SET CONSTRAINTS ALL IMMEDIATE")
    for statement in statements:
        editor.execute(statement, params=None)


def move_texts(apps: Any, editor: Any) -> None:
    run(editor, MOVE_TEXTS)
    run(editor, editor.connection.ops.sequence_reset_sql(no_style(), [apps.get_model("triangle_app", "Body")]))


def describe_stored_articles(apps: Any, editor: Any) -> None:
    run(editor, [MARK_WITHDRAWN, *SEARCH_INDEX[editor.connection.vendor]])
    addressed = apps.get_model("triangle_app", "Revision").objects.exclude(url="").order_by("pk")
    last = 0
    with editor.connection.cursor() as cursor:
        while rows := list(addressed.filter(pk__gt=last).values_list("pk", "url")[:5000]):
            digests = [(url_digest(url), key) for key, url in rows]
            cursor.executemany("UPDATE triangle_app_revision SET url_digest = %s WHERE id = %s", digests)
            last = rows[-1][0]
    apps.get_model("triangle_app", "Corpus").objects.update(prune_at=timezone.now() + FIRST_PRUNING)
    # Without its validators each feed is read whole at its next poll, which records its entries.
    polled = apps.get_model("triangle_app", "Feed").objects.exclude(polled_at=None)
    polled.update(has_unrecorded_entries=True, etag="", last_modified="")


def key() -> models.BigAutoField:
    return models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")


class Migration(migrations.Migration):
    dependencies = [
        ("triangle_app", "0012_index_every_question"),
    ]

    operations = [
        migrations.CreateModel("Body", [("id", key()), ("text", models.TextField())]),
        migrations.AddField("revision", "body", models.BigIntegerField(null=True, db_column="body_id")),
        migrations.RunPython(move_texts),
        migrations.RemoveField("revision", "text"),
        migrations.AlterField("revision", "body", models.ForeignKey("triangle_app.body", models.DO_NOTHING, related_name="revisions")),
        migrations.AddField("revision", "id_is_provisional", models.BooleanField(default=False)),
        migrations.AddField("revision", "hand_edits", models.JSONField(default=list)),
        migrations.AddField("revision", "url_digest", models.BigIntegerField(null=True)),
        migrations.AddField("revision", "withdrawn", models.BooleanField(default=False)),
        migrations.AddField("revision", "indexed", models.BooleanField(default=False)),
        migrations.AddField("corpus", "pending_version", models.PositiveIntegerField(null=True)),
        migrations.AddField("corpus", "prune_at", models.DateTimeField(null=True)),
        migrations.AddField("feed", "polling_since", models.DateTimeField(null=True)),
        migrations.AddField("feed", "has_unrecorded_entries", models.BooleanField(default=False)),
        migrations.CreateModel(
            "Entry",
            [
                ("id", key()),
                ("feed", models.ForeignKey("triangle_app.feed", models.CASCADE, related_name="entries", db_index=False)),
                ("guid", models.CharField(max_length=500)),
                ("article_id", models.CharField(db_index=True, max_length=500)),
                ("sent", models.JSONField(default=dict)),
            ],
            options={"constraints": [models.UniqueConstraint(fields=("feed", "guid"), name="one_entry_per_guid")]},
        ),
        migrations.CreateModel(
            "SearchEntry",
            [
                ("revision_id", models.BigIntegerField(db_column="rowid", primary_key=True, serialize=False)),
                ("words", models.TextField()),
            ],
            options={"managed": False},
        ),
        migrations.RunPython(describe_stored_articles),
        migrations.AddIndex(
            "revision",
            models.Index(fields=["url_digest"], condition=models.Q(url_digest__isnull=False), name="revision_by_url"),
        ),
        migrations.AddIndex(
            "revision",
            models.Index(fields=["corpus", "removed_in"], condition=models.Q(withdrawn=True), name="revision_withdrawn"),
        ),
        migrations.AddIndex(
            "revision",
            models.Index(fields=["corpus", "added_in"], condition=models.Q(indexed=False), name="revision_not_indexed"),
        ),
    ]
