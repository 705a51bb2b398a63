"""Rewords a draft's line with a chat model, which can paraphrase. Our checks supply the fit."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import accumulate

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.lyrics.misfits import PLAINLY_BROKEN, Misfit, Repair, Rewording
from mmsong.lyrics.prompts import ALTERNATIVES, SYSTEM, pattern, read_reply
from mmsong.lyrics.rewordings import KEY_WORDS, is_negation
from mmsong.lyrics.server import ChatServer
from mmsong.metrics.views import tokens
from mmsong.song import Line

logger = logging.getLogger(__name__)

_ROUNDS, _CONTEXT_LINES = 3, 4
_MOST_FAILURES = 2
"""The lines in a row for which the server may fail before it is asked no more."""
_KEY_WORD, _RHYME, _NEGATION, _ALL_WORDS, _RANK = 2.0, 6.0, 6.0, 4.0, 0.5
"""The costs of a lost key word, another rhyme, a negation that comes or goes, changing every word, and each place down
the model's own list. They were set by judgement."""


@dataclass
class ChatRepair:
    """Asks a server for one draft's new wordings, and `fallback` where it has none. `reword` is a `misfits.Repair`."""

    server: ChatServer
    seed: int
    sampling: Mapping[str, float]
    fallback: Repair | None
    _answered: bool = field(default=False, init=False)
    _failed: int = field(default=0, init=False)

    def reword(self, misfit: Misfit) -> Rewording | None:
        """Return the version that fits with the least change, or None if the line should stay or none fits.

        An error of the server is raised only until it has answered once, while there is nothing to lose.
        """
        if self._failed < _MOST_FAILURES:
            try:
                line = self._best_version(misfit)
            except MmsongError as error:
                if not self._answered:
                    raise
                self._failed += 1
                rest = " and those after it" * (self._failed == _MOST_FAILURES)
                logger.warning("line %d%s will be fitted without the server: %s", len(misfit.before) + 1, rest, error)
            else:
                if line or not misfit.forced:
                    return Rewording(line, PLAINLY_BROKEN) if line else None
                logger.warning("line %d: no version from %s fits", len(misfit.before) + 1, self.server.model)
        return self.fallback(misfit) if self.fallback else None

    def _best_version(self, misfit: Misfit) -> Line | None:
        language, failures = languages.rules(misfit.song.language), list[str]()
        for number in range(_ROUNDS if misfit.forced else 1):
            reply = self.server.ask(SYSTEM, _prompt(misfit, failures), seed=self.seed + 1000 * number, **self.sampling)
            self._answered, self._failed = True, 0
            texts, old = read_reply(reply).get(0, [])[: 2 * ALTERNATIVES], tokens(misfit.line.text)
            if not misfit.forced and texts and tokens(texts[0]) == old:
                break
            fitting = []
            for rank, text in enumerate(texts):
                try:
                    line = Line(language.split(text))
                except MmsongError:
                    continue
                size = len(line.syllables)
                if size not in misfit.counts or not misfit.wants(size - len(misfit.line.syllables)):
                    failures.append(f"“{text}” has {size} syllables.")
                elif not any(map(language.is_blocked, set(tokens(text)) - set(old))):
                    fitting.append((_change(misfit.line, line, language) + misfit.cost(line) + _RANK * rank, line))
            if fitting:
                return min(fitting, key=lambda item: item[0])[1]
        return None


def _prompt(misfit: Misfit, failures: list[str]) -> str:
    language, counts, size = languages.rules(misfit.song.language), misfit.counts, len(misfit.line.syllables)
    before = [line.text for line in misfit.before if line.text][-_CONTEXT_LINES:]
    beats = pattern(misfit.song, misfit.tune) if misfit.song.meters and language.spaced else ""
    parts = [
        f"A songwriter has drafted words in {language.name} for a tune. They may be a rough translation.",
        "\n".join([*before, f"1. {misfit.line.text}", misfit.following]).strip(),
        f"The line numbered 1 has {size} syllables. Its notes suit {round(misfit.expected)}, and can carry "
        f"{counts.start} to {counts[-1]}.",
        f"Its notes go: {beats} (DUM is a strong beat, ~ a long note, / a rest)." * bool(beats),
        "If it is grammatical and makes sense as it stands, reply with it unchanged. Otherwise:" * (not misfit.forced),
        f"Give {ALTERNATIVES} versions of it that suit the notes, the best first. Change as little as you can, and "
        "keep its meaning, its key words and the sound of its last word.",
        "\n".join(["These did not fit:", *failures]) * bool(failures),
        "Write each version on a row of its own, after the number 1 and a full stop, and add nothing else.",
    ]
    return "\n\n".join(filter(None, parts))


def _change(old: Line, new: Line, language: languages.Language) -> float:
    """Return the cost of what a version loses of a line."""
    before, after, prosody = tokens(old.text), tokens(new.text), language.analyse(old.syllables)
    ends = accumulate(map(len, old.words))
    keys = [Line(word).text for word, end in zip(old.words, ends, strict=True) if prosody[end - 1].pos in KEY_WORDS]
    lost = sum(not set(tokens(word)) <= set(after) for word in keys)
    negated = {any(is_negation(word, language.negations) for word in words) for words in (before, after)}
    rhymes = before[-1:] == after[-1:] or prosody[-1].rhyme == language.analyse(new.syllables)[-1].rhyme
    changed = 1 - SequenceMatcher(None, before, after).ratio()
    return _KEY_WORD * lost + _RHYME * (not rhymes) + _NEGATION * (len(negated) - 1) + _ALL_WORDS * changed
