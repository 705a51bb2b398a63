"""Trying ways to make an edit in a score, from the least invasive on, until one reads back as the song."""

import logging
from dataclasses import replace

from mmsong import languages
from mmsong.errors import MmsongError
from mmsong.formats.edits import Edit, NotInPlaceError, chord_changes, quietly, read_back, same_lines, same_setting
from mmsong.formats.musicxml import header
from mmsong.formats.musicxml.document import Element, parse_score, serialise
from mmsong.formats.musicxml.editing import bars, marks, notes, parts, small_notes, transposing
from mmsong.formats.musicxml.editing.copy import Copy
from mmsong.formats.musicxml.editing.words import Manner, rewrite_words
from mmsong.formats.musicxml.reader import read_tree
from mmsong.formats.options import ReadOptions
from mmsong.song import Song

logger = logging.getLogger(__name__)

_RESTACKED = Manner(holds=True, restack=True)
_STACKED = (
    Manner(),
    Manner(holds=True),
    Manner(alternatives=True),
    Manner(holds=True, alternatives=True),
    Manner(restack=True),
    _RESTACKED,
)
_WRITTEN_OUT = (Manner(), Manner(holds=True), _RESTACKED)
_MARKINGS = {
    "repeat signs": "//repeat | //segno",
    "other verses or translations": "//lyric[2]",
    "dynamics": "//dynamics | //wedge",
    "directions": "//words",
    "articulations and ornaments": "//articulations | //ornaments | //fermata",
    "grace notes": "//grace",
    "printed credits": "//credit",
    "page layout": "//print | //page-layout",
}


def edit_source(song: Song, data: bytes, options: ReadOptions) -> bytes:
    """Return the score `data` with the song's changes, or raise `NotInPlaceError`."""
    edit = Edit.of(song, read_tree(parse_score(data, options.encoding), options).song, options)
    if _is_unchanged(edit) and replace(options, track=None) == ReadOptions():
        return data
    if song.has_melody != edit.before.has_melody or song.meters != edit.before.meters:
        raise NotInPlaceError("the metre has changed" if song.has_melody else "the words are no longer on notes")
    failure = NotInPlaceError("the words have no notes to stand under")
    # A verse that was picked and not edited is being taken out of the score, so the other verses go.
    excerpt = options.verse is not None and not edit.transposed(edit.semitones).lines
    ways = [(False, manner) for manner in _STACKED if not (excerpt or (options.verse and manner.restack))]
    for unroll, manner in (
        [*ways, *((True, x) for x in _WRITTEN_OUT if excerpt or not (options.verse and x.restack))]
        if song.has_melody
        else ()
    ):
        copy = Copy(parse_score(data, options.encoding), options)
        try:
            _edit(copy, edit, manner, unroll=unroll, excerpt=excerpt)
        except (NotInPlaceError, MmsongError) as error:
            failure = NotInPlaceError(str(error).rstrip("."))
            continue
        for notice in copy.notices:
            logger.warning(notice)
        return serialise(copy.root)
    raise failure


def _is_unchanged(edit: Edit) -> bool:
    song, before = edit.song, edit.before
    same = replace(song, lines=[], keys=[], guessed=set()) in (
        replace(x, lines=[], keys=[], guessed=set()) for x in (before, edit.read)
    )
    return same and song.lines == before.lines and not edit.keys_changed


def _edit(copy: Copy, edit: Edit, manner: Manner, *, unroll: bool, excerpt: bool) -> None:
    song = edit.song
    if semitones := edit.semitones:
        transposing.transpose(copy, semitones, edit.fifths, None if edit.read.keys else song.key)
        edit = edit.transposed(semitones)
    elif edit.keys_changed:
        transposing.set_modes(copy, song.keys)
    if gone := [index for index, _ in edit.tracks if index is not None]:
        parts.remove_parts(copy, gone)
    if unroll:
        repeats = len(copy.visits) > len(copy.visits_of)
        copy.options = replace(copy.options, verse=None) if excerpt else copy.options
        bars.write_out(copy, keep_verses=copy.options.verse is not None)
        if repeats and not excerpt:
            copy.notices.append("The repeats and verses are written out in full, as they now differ from each other.")
    added = [track for _, track in edit.tracks if track]
    new = [*edit.notes[1], *(note for track in added for note in track.notes)]
    if new:
        bars.make_room(copy, min(note.onset for note in new), max(note.end for note in new))
    marks.rewrite_marks(copy, song)
    if added:
        parts.add_parts(copy, added)
    before = edit.before if same_setting(edit.before, copy.song) else copy.song
    if copy.hides_verses:
        small_notes.keep_verses_apart(copy, song)
    merged = set() if copy.hides_verses else small_notes.merge(copy, song)
    small_notes.separate(copy, song)
    rewrite_words(copy, song, before, replace(notes.rewrite_notes(copy, song), merged=merged), manner)
    small_notes.label(copy)
    _edit_header(copy, edit)
    copy.make_durations_whole()
    _check(copy, edit)


def _edit_header(copy: Copy, edit: Edit) -> None:
    song, read = edit.song, edit.read
    labels = {name: getattr(song, name) for name in header.LABELS if getattr(song, name) != getattr(read, name)}
    with quietly():
        if read.language is None and song.language == languages.detect(song.text):
            labels.pop("language", None)
    for name, text in labels.items():
        header.set_field(copy.root, name, text)
    for name, text in edit.metadata.items():
        if not (name == "lyricist" and text is None and copy.hides_verses):
            header.set_metadata(copy.root, name, text, read.metadata.get(name))
    if song.title != read.title:
        header.set_title(copy.root, song.title, read.title)
    if song.program != read.program:
        header.set_program(copy.root, copy.lead, song.program)


def _check(copy: Copy, edit: Edit) -> None:
    """Read the score back, and store the song's rows and lines in it only if they are not found again unaided."""
    song, options = edit.song, ReadOptions(track=copy.options.track, verse=copy.options.verse)
    header.set_lines(copy.root, None)

    def again() -> Song:
        if not (found := read_back(lambda: read_tree(copy.root, options).song, options)):
            raise NotInPlaceError("the edited score cannot be read")
        return found

    found = again()
    if options.verse is None and not (same_setting(song, found) and same_lines(song.lines, found.lines)):
        header.set_lines(copy.root, song.lines)
        found = again()
    if not same_setting(song, found) and copy.performance.verses.printed:
        verses = copy.performance.verses
        header.set_field(copy.root, "translations", " ".join(str(x) for x in verses.printed if x not in verses.kept))
        found = again()
    if not same_setting(song, found):
        raise NotInPlaceError("the new words cannot be laid under the score's notes")
    start, end = copy.visits[0].onset, copy.end(copy.visits[-1])
    chords = [
        [(max(x.onset, start), x.symbol) for x in chord_changes(y.chords) if x.onset < end] for y in (song, found)
    ]
    checks = {
        "chords": edit.semitones or dict(chords[0]) == dict(chords[1]),
        "tempos": [x.bpm for x in song.tempos] == [x.bpm for x in found.tempos],
        "key": not edit.keys_changed
        or edit.semitones
        or [x.fifths for x in song.keys] == [x.fifths for x in found.keys],
    }
    for name in (name for name, right in checks.items() if not right):
        raise NotInPlaceError(f"the change of {name} cannot be made in the score")


def lost_markings(source: bytes, encoding: str | None, new: bytes) -> list[str]:
    """Name the kinds of marking that the source has and a new score lacks."""
    old: Element = parse_score(source, encoding)
    now = parse_score(new)
    return [name for name, path in _MARKINGS.items() if old.xpath(path) and not now.xpath(path)]
