"""The library's errors and notices, as the page shows them."""

import logging
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SETTINGS = {
    "about": "Topic",
    "backing": "Backing",
    "channel": "Tune",
    "chords": "Chords",
    "encoding": "Encoding",
    "key": "Key",
    "language": "Language",
    "meter": "Metre",
    "range": "Lowest note or Highest note",
    "rhyme": "Rhyme",
    "start": "First words",
    "tempo": "Tempo",
    "track": "Tune",
}
_PHRASES = {
    r"`(track|channel)=(\d+)`": r"\1 \2",
    r"Leave `lines=` out": "Press Keep none first",
    r"Try again with `lines=` for one of them": "Keep the others, and write one of them again.",
    r"add it to `lines=`": "do not keep it",
    r"with `mmsong lyrics [^`]*`": "with Fit the words",
    r"run `mmsong melody`": "press Write melody",
}
_ARGUMENT = re.compile(rf"`({'|'.join(_SETTINGS)})=[^`]*`")
_NOT_ON_THE_PAGE = re.compile(r"`(\w+=|mmsong )")


def plain(message: str) -> str:
    """Reword a message for the page. Advice that needs an argument or a command that the page lacks is left out."""
    for pattern, words in _PHRASES.items():
        message = re.sub(pattern, words, message)
    message = _ARGUMENT.sub(lambda match: f"the {_SETTINGS[match[1]]} setting", message)
    cause, *advice = re.split(r"(?<=[.;]) |(?<=,) (?=or )", message)
    message = " ".join([cause, *(clause for clause in advice if not _NOT_ON_THE_PAGE.search(clause))])
    message = re.sub(r"`(\w+)=[^`]*`", lambda match: match[1].replace("_", " "), re.sub(r"[,;]$", ".", message))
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
