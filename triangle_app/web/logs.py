import logging
import re

KEY_IN_PATH = re.compile(r"/(q|join|invite)/[\w-]+")


class RedactingFormatter(logging.Formatter):
    """Keeps personal links out of the logs, tracebacks included."""

    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        return KEY_IN_PATH.sub(r"/\1/…", super().format(record))
