"""XML read one item at a time, so that the size of a file does not change the memory that it takes."""

import re
from collections.abc import Iterator
from typing import IO, Any

from evaluation.errors import Refusal
from triangle_app.files import limits
from triangle_app.files.file import File

# WordPress writes these into its exports although XML forbids them.
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")


class _Tidied:
    def __init__(self, name: str, text: IO[str]) -> None:
        self._name, self._text, self._started = name, text, False
        self.since_last_item = 0

    def read(self, size: int) -> str:
        block = _CONTROL_CHARACTER.sub(" ", self._text.read(size))
        self.since_last_item += len(block)
        limits.check_size(f"One item of {self._name}", self.since_last_item, limits.MAX_MARKUP_CHARACTERS)
        # Themes that print a blank line put it before the XML declaration.
        block, self._started = block if self._started else block.lstrip("\ufeff \n"), True
        return block


def xml_items(file: File, name: str) -> Iterator[tuple[int, Any]]:
    """Each element of this name, in any namespace, with its position."""
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import ParseError, iterparse

    number = 0
    with file.text() as text:
        tidied = _Tidied(file.name, text)
        try:
            for _, element in iterparse(tidied):
                if element.tag.rpartition("}")[2] == name:
                    number, tidied.since_last_item = number + 1, 0
                    yield number, element
                    element.clear()
        except ParseError as error:
            raise Refusal(f"{file.name} is damaged or cut short ({error}); export it again.") from error
        except DefusedXmlException as error:
            raise Refusal(f"{file.name} defines XML entities, which no export needs; export it again.") from error


def texts_at(element: Any, path: str) -> list[str]:
    """The text of each element at a path such as “contentMeta/headline”, whatever the namespaces."""
    found = element.iterfind("/".join("{*}" + step for step in path.split("/")))
    return list(filter(None, (" ".join("".join(one.itertext()).split()) for one in found)))


def text_at(element: Any, *paths: str) -> str:
    return next((text for path in paths for text in texts_at(element, path)), "")
