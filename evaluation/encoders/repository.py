"""A pretrained model's files, in a folder or on Hugging Face."""

import json
import tempfile
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Any

from evaluation.encoders.base import EncoderUnavailable


class Repository:
    """Tells a file that the model lacks from one that cannot be fetched: a guess would change how the model reads."""

    def __init__(self, name: str, known_files: Collection[str] = ()) -> None:
        self.name, self.folder, self._known_files = name, Path(name).expanduser(), known_files
        if (Path(name).is_absolute() or name.startswith((".", "~"))) and not self.folder.is_dir():
            raise EncoderUnavailable(f"There is no folder at {name}: check the embedding's path.")

    def find(self, filename: str) -> Path | None:
        """Where the file is on this machine, after downloading it if need be. None if the model has no such file."""
        if self.folder.is_dir():
            return self.folder / filename if (self.folder / filename).is_file() else None

        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        if cached := try_to_load_from_cache(self.name, filename):
            return Path(cached) if isinstance(cached, str) else None
        try:
            return Path(hf_hub_download(self.name, filename)) if filename in self._files else None
        except Exception as error:  # The hub's client raises its own errors, its HTTP library's and OSError.
            is_missing = getattr(getattr(error, "response", None), "status_code", 0) in (401, 403, 404)
            cause = "Hugging Face does not offer it: check its name" if is_missing else "connect to huggingface.co once"
            raise EncoderUnavailable(
                f"The embedding “{self.name}” could not be downloaded; {cause}, or name a folder that holds it."
            ) from error

    def read(self, filename: str) -> Any:
        """A JSON file's contents, or an empty dict if the model has no such file."""
        return json.loads(path.read_bytes()) if (path := self.find(filename)) else {}

    @cached_property
    def _files(self) -> Collection[str]:
        """The list is kept beside the downloads, so that a model which has loaded once loads without a connection."""
        from huggingface_hub import cached_assets_path, list_repo_files

        if self._known_files:
            return self._known_files
        saved = cached_assets_path("triangle", self.name) / "files.json"
        if not saved.exists():
            files = list_repo_files(self.name)
            with tempfile.NamedTemporaryFile("w", dir=saved.parent, delete=False) as draft:
                json.dump(files, draft)
            Path(draft.name).replace(saved)
        return json.loads(saved.read_bytes())
