"""Changing a score's bars: making room for notes outside them, and writing out its repeats."""

import re
from copy import deepcopy

from lxml import etree

from mmsong.formats.musicxml.clock import Placed
from mmsong.formats.musicxml.document import Element, add, put, remove
from mmsong.formats.musicxml.editing.copy import Copy, RepeatsDifferError, rest
from mmsong.formats.musicxml.editing.small_notes import settle
from mmsong.formats.musicxml.lyrics import lyric_rows
from mmsong.formats.musicxml.signs import is_jump
from mmsong.formats.musicxml.voices import voice_of
from mmsong.formats.score.model import MAX_BARS
from mmsong.song import Meter
from mmsong.song.validation import check_limit

_IN_FORCE = ("divisions", "key", "time", "clef", "transpose")


def make_room(copy: Copy, first: int, end: int) -> None:
    """Lengthen the pickup and add bars, until the performance covers the ticks from `first` to `end`."""
    opening, last = copy.visits[0], copy.visits[-1]
    early, late = opening.onset - first, end - copy.end(last)
    if early <= 0 and late <= 0:
        return
    for visit, needed, bar in ((opening, early, 0), (last, late, len(copy.score.measures) - 1)):
        if needed > 0 and (visit.bar != bar or len(copy.visits_of[bar]) > 1):
            raise RepeatsDifferError
    full = (copy.score.measures[last.bar].meter or Meter()).bar_ticks(copy.quarter)
    tail = -copy.song.locate(copy.end(last))[1] % full if copy.song.meters else 0
    count = max(0, -((tail - late) // full))
    check_limit(count, MAX_BARS, "bars")
    eighth = copy.quarter // 2
    for part in copy.parts.values():
        bars, measures = copy.bars(part), part.findall("measure")
        if early > 0 and bars and bars[0]:
            _pad_front(measures[0], bars[0], min(opening.onset, early + -early % eighth))
        if late > 0 and len(bars) == len(copy.score.measures) and (known := [x for bar in bars for x in bar]):
            voice = _first_voice(known)
            if tail:
                rest(
                    measures[-1], tail + copy.score.measures[-1].length - (bars[-1] or known)[-1].now, known[-1], voice
                )
            number = re.sub(r"\D", "", measures[-1].get("number") or "")[:6] or len(measures)
            for index in range(1, count + 1):
                rest(add(part, "measure", number=int(number) + index), full, known[-1], voice)[0].set("measure", "yes")
            part[-1].extend(x for x in measures[-1].findall("barline") if x.get("location", "right") == "right")
    copy.refresh()


def _first_voice(items: list[Placed]) -> str | None:
    return next((voice_of(item.element) for item in items if item.element.tag == "note"), None)


def _pad_front(measure: Element, bar: list[Placed], ticks: int) -> None:
    """Put a rest before a bar's music. Its other voices back up no further than before, so they move too."""
    music = next((x for x in bar if x.element.tag in ("note", "forward", "harmony")), None)
    if music is None:
        rest(measure, ticks, bar[-1])
    else:
        music.element.addprevious(rest(measure, ticks, music, _first_voice(bar)))


def write_out(copy: Copy, *, keep_verses: bool) -> None:
    """Replace the bars by a copy for each visit, without repeat signs.

    Each copy has the words that are sung then, and the translations. With `keep_verses` it has all its rows.
    """
    heads = {(x.note.element, x.visit.onset): x for item in copy.performance.sung for tied in item.heads for x in tied}
    verses = copy.performance.verses.kept
    for written, part in copy.parts.items():
        measures, bars, rows = part.findall("measure"), copy.bars(part), lyric_rows(part)
        notes = {note.element: note for bar in written.bars for note in bar}
        held, state = _attributes_in_force(measures), dict[tuple[str, str | None], Element]()
        unrolled, end = list[Element](), copy.visits[0].onset
        for visit in (visit for visit in copy.visits if visit.bar < len(measures)):
            measure = deepcopy(measures[visit.bar])
            pairs = list(zip(bars[visit.bar], measure, strict=True))
            for item, element in () if keep_verses else pairs:
                head, note = heads.get((item.element, visit.onset)), notes.get(item.element)
                own = [x for x in item.element.iterfind("lyric") if part is not copy.lead or rows[x] in verses]
                sung = [row for row, lyric in head.note.lyrics.items() if lyric is head.lyric] if head else [visit.row]
                lone = part is not copy.lead and len(own) == 1 and not head
                for old, lyric in zip(item.element.findall("lyric"), element.findall("lyric"), strict=True):
                    if old in own and (lone or rows[old] in sung):
                        lyric.set("number", str(min(verses, default=1)))
                        lyric.attrib.pop("default-y", "")
                    elif old in own:
                        remove(lyric)
                unsung = note and note.lyrics and not head and visit.row not in note.lyrics and note.sounds(visit.time)
                if part is copy.lead and unsung:
                    _silence(element)
            if visit.onset > end and pairs:
                music = [Placed(x, i.onset, i.end, i.now, i.attributes) for i, x in pairs]
                _pad_front(measure, music, visit.onset - end)
            if not keep_verses:
                settle(measure, visit.time)
            _restate(measure, held[visit.bar], state, again=visit.turn > 0)
            _remove_signs(measure, first_time=not visit.turn, last=visit is copy.visits[-1])
            measure.set("number", str(len(unrolled) + (not copy.visits[0].onset)))
            unrolled.append(measure)
            end = copy.end(visit)
        part[:] = unrolled
    copy.refresh()


def _silence(note: Element) -> None:
    """Turn a note that only another verse sings into a rest, or remove it from its chord."""
    if note.find("chord") is not None:
        remove(note)
    elif (pitch := note.find("pitch")) is not None:
        note.replace(pitch, note.makeelement("rest"))
        etree.strip_elements(note, "tie", "accidental", "stem", "beam", "tied", "slur", "lyric")


def _attributes_in_force(measures: list[Element]) -> list[dict[tuple[str, str | None], Element]]:
    """Return the key, clefs and so on that hold as each bar begins, by tag and staff."""
    held: list[dict[tuple[str, str | None], Element]] = [{}]
    for measure in measures:
        stated = (x for x in measure.iterfind("attributes/*") if x.tag in _IN_FORCE)
        held.append(held[-1] | {(str(x.tag), x.get("number")): x for x in stated})
    return held


def _restate(
    measure: Element,
    held: dict[tuple[str, str | None], Element],
    state: dict[tuple[str, str | None], Element],
    *,
    again: bool,
) -> None:
    """State the attributes that a bar was written under, if others hold in `state`, and drop mere repetitions."""

    def differs(name: tuple[str, str | None], element: Element) -> bool:
        return (
            name not in state
            or "".join(map(str, state[name].itertext())).split() != "".join(map(str, element.itertext())).split()
        )

    missing = {name: element for name, element in held.items() if differs(name, element)}
    if missing:
        measure.insert(0, add(measure, "attributes"))
        measure[0].extend(deepcopy(missing[name]) for name in sorted(missing, key=lambda x: _IN_FORCE.index(x[0])))
    for element in [x for x in measure.iterfind("attributes/*") if x.tag in _IN_FORCE]:
        name = str(element.tag), element.get("number")
        if again and not differs(name, element):
            remove(element)
        state[name] = element


def _remove_signs(measure: Element, *, first_time: bool, last: bool) -> None:
    for element in [*measure]:
        if element.tag == "barline":
            if element.find("repeat") is not None or (element.findtext("bar-style") == "light-heavy" and not last):
                etree.strip_elements(element, "bar-style")
            etree.strip_elements(element, "repeat", "ending", "segno", "coda")
        elif (element.tag in ("direction", "sound") and is_jump(element)) or (
            element.tag == "print" and not first_time
        ):
            remove(element)
    if last:
        closing = next((x for x in measure.iterfind("barline") if x.get("location", "right") == "right"), None)
        put(add(measure, "barline") if closing is None else closing, "bar-style", "light-heavy")
