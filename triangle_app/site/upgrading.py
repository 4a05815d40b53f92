"""Turns a backup of an older schema into one of today's: ``python -m triangle_app.site.upgrading OLD.zip NEW.zip``.

It runs in a scratch installation, where the backup is loaded into the tables that it was made from and migrated like
any old database. The installation that is being restored into therefore never leaves today's schema.
"""

import sys
import zipfile

import django


def main(old: str, new: str) -> None:
    django.setup()
    from django.core.management import call_command
    from django.db import transaction
    from django.db.migrations.loader import MigrationLoader

    from triangle_app.database import widen_cache
    from triangle_app.site import backups

    try:
        with zipfile.ZipFile(old) as archive:
            manifest = backups.read_manifest(archive)
            schema = (backups.APP, manifest["migration"])
            call_command("migrate", *schema, verbosity=0, skip_checks=True)
            widen_cache()
            with backups.files_restored(archive, manifest["files"]), transaction.atomic():
                backups.load_tables(archive, MigrationLoader(None).project_state(schema).apps, manifest["rows"])
    except backups.DAMAGE:
        sys.exit(backups.DAMAGED_STATUS)
    call_command("migrate", verbosity=0, skip_checks=True)
    with open(new, "wb") as target:
        backups.write_backup(target)


if __name__ == "__main__":
    main(*sys.argv[1:])
