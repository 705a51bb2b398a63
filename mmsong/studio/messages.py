"""The library's errors and notices, as the page shows them."""

import logging
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SETTINGS = {
    "language": "Language",
    "track": "Tune",
    "encoding": "Encoding",
    "about": "Topic",
    "start": "First words",
    "rhyme": "Rhyme",
}


def plain(message: str) -> str:
    """A sentence that names the page's settings instead of the command's options."""
    argument = rf"(?:--|`)({'|'.join(_SETTINGS)})\b(?:=[^`]*`)?"
    message = re.sub(argument, lambda match: f"the {_SETTINGS[match[1]]} setting", message)
    return re.sub(r"^[a-z]+(?=[ ,])", lambda match: match[0].capitalize(), message)


@contextmanager
def notices(tell: Callable[[str], object]) -> Iterator[None]:
    """Pass on what the library logs in this thread, but for the seed, which each take shows."""
    thread = threading.get_ident()

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if threading.get_ident() == thread and not re.match(r"seed \d", record.getMessage()):
                tell(plain(record.getMessage()))

    logger, handler = logging.getLogger("mmsong"), Handler()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
