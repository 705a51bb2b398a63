"""Writes lyrics with a chat model: it has the sense, and our checks supply the fit.

The model drafts whole sections. Each line is checked, and those that do not fit go back with the reasons. Then it reads
the result, and offers new versions of weak lines. Of all the versions of a line, the one with the lowest cost is kept.
"""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.lyrics.pipeline import LyricRequest
from mmsong.lyrics.prompts import ALTERNATIVES, SYSTEM, Sheet, read_reply
from mmsong.lyrics.rhyme import groups, rhymes, sound
from mmsong.lyrics.server import ChatServer
from mmsong.lyrics.tune import put
from mmsong.metrics.clashes import find_clashes
from mmsong.metrics.stress import rests_inside_words, stress_fit
from mmsong.metrics.views import tokens
from mmsong.song import Line, Song
from mmsong.song.underlay import underlay

logger = logging.getLogger(__name__)

_HARD_RHYME = "It fits, but no rhyme for it does. End it, and its partner, on rhyming words of one syllable."


@dataclass(frozen=True)
class ChatDecoding:
    """The loop's limits, and the cost of each fault. The costs only order the faults, and were set by judgement."""

    rounds: int = 4
    """The most requests for one batch of lines: a draft, and then corrections."""
    rounds_alone: int = 2
    """After this many requests, a line that still fails goes back with the lines that it must rhyme with."""
    batch_lines: int = 24
    """Whole sections are drafted together until a request has this many lines."""
    missed_rhyme: float = 1.5
    """Above any one clash, since the rhyme was asked for."""
    weak: tuple[float, float] = (1.8, 1.3)
    """A line that the model itself finds weak: above a missed rhyme of the default scheme, and below the user's."""
    clash: float = 1.0
    """A stress off the beat, or a rest inside a word."""
    minor_clash: float = 0.25
    """A small word on a downbeat or at the end, or a step against the tones. Human songs have many, so they stay."""


@dataclass(frozen=True)
class Version:
    """One text for a line. The cost is infinite if it cannot be sung, and `faults` are the reasons to send it back."""

    line: Line
    cost: float = 0.0
    faults: tuple[str, ...] = ()
    miscount: int = 0
    """How many syllables it is out by, if nothing else keeps it from being sung."""


class ChatPipeline:
    """Fills the empty lines of a song in place. `sampling` holds any `temperature` and `top_p` to send."""

    def __init__(
        self, server: ChatServer, song: Song, request: LyricRequest, seed: int, sampling: Mapping[str, float]
    ) -> None:
        self.server, self.song, self.seed, self.sampling = server, song, seed, sampling
        self.language, self.decoding = languages.get(song.language or "en"), ChatDecoding()
        sources = (sorted({request.repeats.get(i, i) for i in group}) for group in groups(request.scheme, song))
        rhyming = list(dict.fromkeys(map(tuple, sources)))
        self.sheet = Sheet(song, request.about, request.style, rhyming, request.repeats, request.music)
        self.versions = {i: [Version(line)] for i, line in enumerate(song.lines) if line.syllables[-1].text}
        self.given, self.weak = set(self.versions), self.decoding.weak[bool(request.scheme)]

    def write(self, targets: Sequence[int], line_done: Callable[[int], None], *, refit: bool) -> list[int]:
        """Write the target lines, counted from 0, and return those that are left for the embedded writer.

        With `refit`, none is left: the notes are regrouped for the version whose syllable count is nearest.
        """
        source = {index: self.sheet.repeats.get(index, index) for index in targets}
        own = [index for index in targets if source[index] == index and index not in self.given]
        for batch in self._batches(own):
            if self._revise(batch):
                self._review(batch)
        best = self.best()
        sung = {index for index, version in best.items() if version.cost < math.inf}
        for index in (index for index in targets if refit or source[index] in sung):
            if source[index] in sung:
                put(best[source[index]].line.syllables, self.song.lines[index].syllables)
            else:
                self._refit(index, self.versions.get(source[index], ()))
            line_done(len(targets))
        for index in own:
            if index not in sung:
                cure = "its notes are regrouped for the nearest" if refit else "the embedded writer writes it"
                logger.warning("line %d: no version from %s fits, so %s", index + 1, self.server.model, cure)
            elif best[index].faults:
                logger.info("line %d is kept with a fault: %s", index + 1, " ".join(best[index].faults))
        return [index for index in targets if not refit and source[index] not in sung]

    def best(self) -> dict[int, Version]:
        """Return each line's cheapest version, the earliest on a tie. Lines that must rhyme are chosen together."""
        best = {index: _cheapest(versions) for index, versions in self.versions.items()}
        for group in self.sheet.rhymes:
            sung = [index for index in group if index in best and best[index].cost < math.inf]
            choices = [
                {index: _cheapest([self._rhymed(x, anchor, first) for x in self.versions[index]]) for index in others}
                | {first: anchor}
                for first, *others in ([sorted(sung, key=lambda index: index not in self.given)] if sung else [])
                for anchor in self.versions[first]
            ]
            best |= min(choices, key=lambda choice: sum(x.cost for x in choice.values()), default={})
        return best

    def check(self, index: int, text: str) -> Version:
        """Check a text against a line's notes and opening words."""
        slots, decoding = self.song.lines[index].syllables, self.decoding
        try:
            line = Line(self.language.split(text))
        except MmsongError:
            line = Line()
        if not line.syllables or not tokens(line.text):
            return Version(Line([replace(slots[0], text=text)]), math.inf, (f"It is not in {self.language.name}.",))
        words, opening = tokens(line.text), self.song.lines[index].text
        if words[: len(tokens(opening))] != tokens(opening):
            return Version(line, math.inf, (f"It must begin with “{opening}”.",))
        if any(map(self.language.is_blocked, words)):
            return Version(line, math.inf, ("It has an offensive word.",))
        if miscount := abs(len(line.syllables) - len(slots)):
            counted = " ".join("-".join(syllable.text for syllable in word) for word in line.words)
            fault = f"It has {len(line.syllables)} syllables ({counted}), not {len(slots)}."
            return Version(line, math.inf, (fault,), miscount)

        line = Line([replace(syllable, notes=slot.notes) for syllable, slot in zip(line.syllables, slots, strict=True)])
        faults, minor = list[str](), float(self.language.is_bad_ending(words[-1]))
        if self.sheet.music:
            alone = replace(self.song, lines=[line])
            clashes, fit = find_clashes(alone), stress_fit(alone)
            faults += [clash.reason for clash in clashes if clash.kind == "stress"]
            minor += sum(clash.kind != "stress" for clash in clashes) + fit.count - fit.total
            for word in line.words if self.language.spaced else ():
                if rests_inside_words(replace(alone, lines=[Line(word)])).total:
                    faults.append(f"A rest falls inside “{Line(word).text}”.")
        return Version(line, decoding.clash * len(faults) + decoding.minor_clash * minor, tuple(faults))

    def _refit(self, index: int, versions: Sequence[Version]) -> None:
        if not (nearest := min((x for x in versions if x.miscount), key=lambda x: x.miscount, default=None)):
            raise MmsongError(f"{self.server.model} gave nothing to sing for line {index + 1}. Use a larger model.")
        self.song.lines[index] = underlay(self.song, index + 1, nearest.line.syllables).lines[index]

    def _batches(self, indices: Sequence[int]) -> list[list[int]]:
        """Group lines for drafting. A section is cut only if it is too long for a batch by itself."""
        batches, start, most = [list[int]()], 0, self.decoding.batch_lines
        for section in self.song.sections:
            own, start = [i for i in indices if start <= i < start + len(section)], start + len(section)
            for part in (own[i : i + most] for i in range(0, len(own), most)):
                if len(batches[-1]) + len(part) > most:
                    batches.append([])
                batches[-1] += part
        return [batch for batch in batches if batch]

    def _revise(self, batch: list[int]) -> bool:
        """Draft some lines, and send back those with faults for some rounds. Say whether the server still answers."""
        reply = ""
        for number in range(self.decoding.rounds):
            best = self.best()
            if not (wanted := [index for index in batch if index not in best or best[index].faults]):
                return True
            if number >= self.decoding.rounds_alone:
                partners = {index for group in self.sheet.rhymes if set(group) & set(wanted) for index in group}
                wanted = [index for index in batch if index in wanted or index in partners]
            words = {index: x.line.text for index, x in best.items() if index not in wanted}
            tried = {index: self._failures(index, best[index]) for index in wanted if index in best}
            try:
                prompt = self.sheet.prompt(words, wanted, tried)
                reply = self.server.ask(SYSTEM, prompt, seed=self.seed + 1000 * number, **self.sampling)
            except MmsongError as error:
                if not self.versions.keys() & set(batch):
                    raise
                logger.warning("%s The lines that it wrote until then are kept.", error)
                return False
            self._take(reply, wanted)
        if not self.versions.keys() & set(batch):
            raise MmsongError(
                f"{self.server.url}: {self.server.model} gave no usable lines in {self.decoding.rounds} tries. Its "
                f"last reply was “{self.server.quote(reply)}”. Use a larger model, or change `about=`."
            )
        return True

    def _review(self, batch: list[int]) -> None:
        """Let the model name its weak lines, which then give way to any new version that fits nearly as well."""
        words = {index: x.line.text for index, x in self.best().items() if x.cost < math.inf}
        if not (sung := [index for index in batch if index in words]):
            return
        try:
            reply = self.server.ask(SYSTEM, self.sheet.review(words, sung), seed=self.seed, **self.sampling)
        except MmsongError as error:
            logger.warning("%s The lines that it wrote until then are kept.", error)
            return
        for index in read_reply(reply).keys() & set(sung):
            self.versions[index] = [replace(x, cost=x.cost + self.weak) for x in self.versions[index]]
        self._take(reply, sung)

    def _take(self, reply: str, wanted: Sequence[int]) -> None:
        for index, texts in read_reply(reply).items():
            for text in texts[: 2 * ALTERNATIVES] if index in wanted else ():
                self.versions.setdefault(index, []).append(self.check(index, text))

    def _failures(self, index: int, best: Version) -> list[str]:
        """Describe a line's first draft, its best version and its latest ones, each with its faults."""
        versions = [self.versions[index][0], best, *self.versions[index][-ALTERNATIVES:]]
        faults = {x.line.text: x.faults for x in versions if x.faults} | {best.line.text: best.faults or (_HARD_RHYME,)}
        return [f"“{text}”: {' '.join(reasons)}" for text, reasons in faults.items()]

    def _rhymed(self, version: Version, anchor: Version, index: int) -> Version:
        """Add the cost of a missed rhyme to a version, unless it rhymes with `anchor`, a version of line `index`."""
        code = self.language.code
        if version.cost == math.inf or not sound(anchor.line, code) or rhymes(version.line, anchor.line, code):
            return version
        fault = f"It must rhyme with “{tokens(anchor.line.text)[-1]}” in line {index + 1}, on another word."
        return Version(version.line, version.cost + self.decoding.missed_rhyme, (*version.faults, fault))


def _cheapest(versions: Sequence[Version]) -> Version:
    return min(versions, key=lambda version: version.cost)
