"""A MIDI or karaoke file to a song."""

import logging
from dataclasses import replace

from mmsong.errors import MmsongError
from mmsong.formats.midi import dialects
from mmsong.formats.midi.conductor import doubt_keys, read_conductor
from mmsong.formats.midi.events import parse
from mmsong.formats.midi.parts import Part, choose, read_parts
from mmsong.formats.midi.record import Where, read_record
from mmsong.formats.midi.setting import fill_wordless, set_words, splitter, unaligned
from mmsong.formats.midi.streams import choose_stream, decode_events, find_streams
from mmsong.formats.midi.voice import likeliest, match
from mmsong.formats.midi.words import Words, read_title, read_words
from mmsong.formats.options import ReadOptions
from mmsong.song import Line, Note, Song, Source, Syllable
from mmsong.song.validation import MAX_LINES, MAX_SYLLABLES, check_limit
from mmsong.song.vocal import top_line

logger = logging.getLogger(__name__)


def read(data: bytes, options: ReadOptions) -> Song:
    """Read a MIDI file of type 0 or 1, or a karaoke file."""
    sequence = parse(data)
    parts, streams = read_parts(sequence, options.encoding), find_streams(sequence)
    candidates = choose(parts, options.track, options.channel)
    record = read_record(sequence, streams, parts)
    chosen = options.track is not None or options.channel is not None
    encoding = options.encoding
    if record and (not chosen or any(part in candidates for part in record.parts[:1])):
        where, song, encoding = record, record.song, "utf-8"
        if where.stream and not song.has_melody:
            where.ticks = [item.tick for item in dialects.parse(decode_events(where.stream.events, encoding))]
    else:
        song = Song(ticks_per_quarter=sequence.ticks_per_quarter)
        where = Where(song, stream=choose_stream(streams, {part.track for part in candidates}, chosen=chosen))
        words = read_words(sequence, where.stream, options.encoding)
        _set_lines(where, words, candidates, options.language, solo=len(parts) == 1)
    song.title = read_title(sequence, where.stream, encoding)
    read_conductor(sequence, song)
    if not song.lines and not parts:
        raise MmsongError("it has no notes and no words. Give a file that holds a song.")
    _keep_accompaniment(song, parts, where.parts)
    if not where.keys_meant:
        doubt_keys(song)
    where.song = song.copy()
    song.source = Source("midi", data, where)
    return song


def _set_lines(where: Where, words: Words, candidates: list[Part], language: str | None, *, solo: bool) -> None:
    """Put the words on notes. In a `solo`, a file of one part, notes without words stay in the melody."""
    song, sung, quarter = where.song, words.sung, where.song.ticks_per_quarter
    check_limit(len(sung), MAX_SYLLABLES, "syllables")
    check_limit(sum(bool(item.opens) for item in sung), MAX_LINES, "lines")
    song.chords = words.chords
    if words.notices:
        song.metadata["notice"] = "\n".join(item.text for item in words.notices)
    if (sung and not sung[0].opens) or (candidates and not sung):
        song.guessed.add("lines")
    split = splitter(sung, language)
    if len(candidates) > 1:
        song.guessed.add("vocal")
    if where.stream and sung and not words.bulk and (voice := match(sung, candidates, quarter, where.stream.track)):
        if voice.stated:
            song.guessed.discard("vocal")
        where.parts, song.lines = voice.parts, set_words(sung, voice.melody, quarter, voice.lag, split)
        if solo:
            song.lines = fill_wordless(song.lines, voice.melody)
        return
    song.lines, where.ticks = unaligned(sung, split)
    if not candidates:
        return
    where.parts = [likeliest(candidates, quarter)]
    if sung:
        logger.warning("The words do not match the notes of any track, so they are kept beside the music, not on it.")
    else:
        song.lines = [Line([Syllable(notes=[note]) for note in top_line(where.parts[0].music.notes, quarter)])]


def _keep_accompaniment(song: Song, parts: list[Part], vocal: list[Part]) -> None:
    """Keep every note outside the melody: the other parts, and a vocal part's lower voices and interludes."""
    sung = {(note.onset, note.pitch, note.velocity) for note in song.notes}
    left: dict[tuple[int, int], list[Note]] = {}
    for part in vocal:
        kept = left.setdefault((part.track, part.channel), [])
        for note in part.music.notes:
            if (note.onset, note.pitch, note.velocity) in sung:
                sung.remove((note.onset, note.pitch, note.velocity))
            else:
                kept.append(note)
    for part in parts:
        if notes := left.get((part.track, part.channel), [*part.music.notes]):
            is_tune = bool(vocal) and part is vocal[0] and not song.has_melody
            song.accompaniment.append(replace(part.music, notes=notes, vocal=is_tune))
    if song.has_melody:
        song.program = vocal[0].music.program
