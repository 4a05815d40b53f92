"""Files that the web processes and the workers share, through Django's storage API."""

import errno
import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage
from django.utils.text import get_valid_filename

from evaluation.errors import Refusal
from evaluation.progress import Progress, quietly
from triangle_app.files.options import ReadOptions, Upload

UPLOADS = "uploads"
# A bucket may hold other things too, so Triangle lists, copies and deletes only keys of the shapes that it makes.
_LASTING = {
    "models": re.compile(r"models/[0-9a-f]{16}(-\w+)?/\w[\w.-]*"),
    "scoring": re.compile(r"scoring/[0-9a-f]{24}\.jsonl"),
}
_PASSING = re.compile(r"uploads/(triangle-[0-9a-f]{24}-[^/]+|export-[0-9a-f]{24}\.\w+)")


def save_upload(upload: "File[Any]") -> dict[str, str]:
    """Keep an upload for a job. Returns its ``key`` in storage and the ``name`` it came with.

    Workers delete uploads after a week, which leaves time to retry a job or answer its question.
    """
    name = upload.name or "upload"
    key = f"{UPLOADS}/" + get_valid_filename(f"triangle-{secrets.token_hex(12)}-{name[-40:]}")
    return {"key": default_storage.save(key, upload), "name": name}


def uploads_in(value: Any) -> Iterator[str]:
    """The keys of the uploads that a job's arguments or result mention, at any depth."""
    if isinstance(value, dict) and "name" in value and str(value.get("key")).startswith(f"{UPLOADS}/"):
        yield value["key"]
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from uploads_in(part)


def command_file(path: str) -> dict[str, str]:
    """What ``save_upload`` returns, for a file that a command names and reads in place."""
    return {"path": os.path.abspath(path), "name": os.path.basename(os.path.abspath(path))}


def job_file(file: dict[str, str]) -> Path:
    """Where the file is that ``save_upload`` or ``command_file`` described."""
    return local_path(file["key"]) if "key" in file else Path(file["path"])


def job_upload(file: dict[str, str], options: dict[str, Any] | None, progress: Progress = quietly) -> Upload:
    """The same file, to be read with a job's options."""
    return Upload(job_file(file), file["name"], ReadOptions(**options or {}), progress)


def local_path(key: str) -> Path:
    """A path on this machine that holds a stored file. Stored files never change, so a copy never goes stale."""
    if isinstance(default_storage, FileSystemStorage):
        return Path(default_storage.path(key))
    copy = settings.TRIANGLE_HOME / "cache" / key
    if not copy.exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        with default_storage.open(key) as source, tempfile.NamedTemporaryFile(dir=copy.parent, delete=False) as draft:
            shutil.copyfileobj(source, draft)
        os.replace(draft.name, copy)
    return copy


def is_lasting(key: str) -> bool:
    return any(shape.fullmatch(key) for shape in _LASTING.values())


def stored_keys(folder: str) -> list[str]:
    """Triangle's own files below a folder."""
    try:
        folders, files = default_storage.listdir(folder)
    except FileNotFoundError:
        return []
    own = [key for name in files if is_lasting(key := f"{folder}/{name}") or _PASSING.fullmatch(key)]
    return own + [key for name in folders if folder == "models" for key in stored_keys(f"{folder}/{name}")]


def lasting_keys() -> set[str]:
    """Every stored file but the uploads and exports, which are kept for a week only."""
    return {key for folder in _LASTING for key in stored_keys(folder)}


def delete_stored(key: str) -> None:
    default_storage.delete(key)
    with suppress(FileNotFoundError):
        (settings.TRIANGLE_HOME / "cache" / key).unlink()


DISK_FULL = "The server's disk is full, so nothing was saved. Free some space, then try again."


def is_disk_full(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return "disk is full" in str(error) or "No space left on device" in str(error)


def check_storage() -> None:
    """Refuse a bucket that cannot be used at the start, rather than at the end of the first training."""
    if not (bucket := settings.STORAGES["default"].get("OPTIONS", {}).get("bucket_name")):
        return
    try:
        from botocore.exceptions import BotoCoreError, ClientError
        from storages.backends import s3  # noqa: F401
    except ImportError:
        raise Refusal("TRIANGLE_S3_BUCKET needs a library: pip install 'django-storages[s3]'.") from None
    try:
        default_storage.listdir("scoring")
    except (BotoCoreError, ClientError, ValueError) as error:
        raise Refusal(
            f"The bucket “{bucket}” cannot be used ({' '.join(str(error).split())}). "
            "Check TRIANGLE_S3_BUCKET, TRIANGLE_S3_ENDPOINT and the AWS_* variables."
        ) from None
