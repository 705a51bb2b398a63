"""New words in a copy of the score that a song was read from."""

import logging
from collections import defaultdict

from mmsong import languages
from mmsong.formats.infer_missing import complete
from mmsong.formats.musicxml.document import Element, parse_score, remove, serialise
from mmsong.formats.musicxml.header import LABELS, set_field, set_metadata
from mmsong.formats.musicxml.lyrics import Slot, slots, write_hold, write_lyric
from mmsong.formats.musicxml.reader import read_tree
from mmsong.formats.options import ReadOptions
from mmsong.formats.score.melody import Played, Sung
from mmsong.song import Song

logger = logging.getLogger(__name__)


def reword(song: Song) -> bytes | None:
    """Return the source with the song's words under its melody. None if more than the words has changed."""
    if song.source is None or song.source.format not in ("musicxml", "mxl") or not song.has_melody:
        return None
    data, options = song.source.data, song.source.where
    read = read_tree(parse_score(data, options.encoding), options).song
    found = complete(read, options)
    if _music(song) != _music(read) or song.keys not in (read.keys, found.keys):
        return None
    labels = {name: getattr(song, name) for name in LABELS if getattr(song, name) != getattr(read, name)}
    if read.language is None and song.language == languages.detect(song.text):
        labels.pop("language", None)
    entries = [name for name in read.metadata | song.metadata if read.metadata.get(name) != song.metadata.get(name)]
    if (
        not (labels or entries)
        and options == ReadOptions(track=options.track)
        and song.lines in (read.lines, found.lines)
    ):
        return bytes(data)
    # The plainest way of writing the words is taken that reads back as the song.
    for share, holds in ((True, False), (True, True), (False, True)):
        root = parse_score(data, options.encoding)
        _underlay(song, read_tree(root, options).sung, share=share, holds=holds)
        for name, text in labels.items():
            set_field(root, name, text)
        for name in entries:
            set_metadata(root, name, song.metadata.get(name))
        if _words(read_tree(root, ReadOptions(track=options.track)).song) == _words(song):
            return serialise(root)
    logger.warning("The words do not fit the score's repeats as stacked verses, so a new lead sheet is written.")
    return None


def _music(song: Song) -> tuple[object, ...]:
    changes = song.meters, song.tempos, song.chords
    return song.ticks_per_quarter, song.notes, changes, song.accompaniment, song.program, song.title


def _words(song: Song) -> list[object]:
    return [[(x.text, x.notes) for x in line.syllables] for line in song.lines]


def _underlay(song: Song, sung: list[Sung], *, share: bool, holds: bool) -> None:
    """Replace the words of the voices that sing. Each time a passage is sung gets a row.

    With `share`, a passage keeps the rows that it had if its words allow, and so does a refrain. With
    `holds`, the further notes of a syllable are marked too.
    """
    heads = [tied[0] for item in sung for tied in item.heads]
    said = [slot if not index else None for slot in slots(song) for index in range(len(slot.syllable.notes))]
    first: dict[tuple[Element, int | None], object] = {}
    differing = set()
    for head, slot in zip(heads, said, strict=True):
        if first.setdefault((head.note.element, head.visit.row), _printed(slot)) != _printed(slot):
            differing.add(head.visit.passage)
    rows: dict[Element, dict[int, Slot | None]] = defaultdict(dict)
    for head, slot in zip(heads, said, strict=True):
        keeps = share and head.visit.passage not in differing
        rows[head.note.element][(head.visit.row or 1) if keeps else head.visit.turn + 1] = slot
    refrains = {head.note.element for head in heads if share and _in_refrain(head)}
    _erase(heads)
    for element, stack in rows.items():
        alike = element in refrains and len({_printed(slot) for slot in stack.values()}) == 1
        note = _first_of_chord(element)
        for row in [min(stack)] if alike else sorted(stack):
            if slot := stack[row]:
                write_lyric(note, row, slot, with_section=True, literal=not share)
            elif holds:
                write_hold(note, row)
        note.extend([child for child in note if child.tag in ("play", "listen")])


def _printed(slot: Slot | None) -> object:
    """Return what a slot puts on the page, whenever it is sung."""
    return slot and (
        slot.syllable.text,
        slot.syllable.word_end,
        len(slot.syllable.notes),
        slot.continues,
        slot.ends_line,
    )


def _in_refrain(head: Played) -> bool:
    return head.lyric is not None and head.visit.row not in head.note.lyrics


def _first_of_chord(note: Element) -> Element:
    while (
        note.find("chord") is not None and (before := next(note.itersiblings("note", preceding=True), None)) is not None
    ):
        note = before
    return note


def _erase(heads: list[Played]) -> None:
    """Remove the melody's words, translations included. A second singer on its staff keeps theirs."""
    singing = {(part, head.note.voice) for head in heads for part in head.note.element.iterancestors("part")}
    for part in {part for part, _ in singing}:
        voices: dict[str, list[Element]] = defaultdict(list)
        for note in part.iterfind("measure/note[lyric]"):
            voices[(_first_of_chord(note).findtext("voice") or "").strip() or "1"].append(note)
        most = max(map(len, voices.values()), default=0)
        for voice, notes in voices.items():
            if (part, voice) in singing or 2 * len(notes) < most:
                for lyric in [lyric for note in notes for lyric in note.findall("lyric")]:
                    remove(lyric)
