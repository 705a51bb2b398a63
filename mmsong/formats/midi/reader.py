"""A MIDI or karaoke file to a song."""

import logging
from dataclasses import replace
from itertools import groupby

from mmsong.errors import MmsongError
from mmsong.formats.credits import read_credits
from mmsong.formats.midi import charts, dialects, header, stacks, streams
from mmsong.formats.midi.bare import join_bare_syllables
from mmsong.formats.midi.conductor import doubt_keys, read_conductor
from mmsong.formats.midi.events import LYRIC, TEXT, Sequence, parse, serialise
from mmsong.formats.midi.parts import Part, choose, name_encoding, read_parts
from mmsong.formats.midi.record import Where, read_record
from mmsong.formats.midi.setting import fill_wordless, set_words, splitter, unaligned
from mmsong.formats.midi.voice import likeliest, match
from mmsong.formats.midi.words import Words, label_sections, read_words
from mmsong.formats.options import ReadOptions
from mmsong.song import Line, Note, Song, Source, Syllable
from mmsong.song.validation import MAX_LINES, MAX_SYLLABLES, check_limit
from mmsong.song.vocal import top_line

logger = logging.getLogger(__name__)


def read(data: bytes, options: ReadOptions) -> Song:
    """Read a MIDI file of type 0 or 1, or a karaoke file. Stacked verses are written out, in the `source` too."""
    sequence = parse(data)
    found = streams.find_streams(sequence)
    names = _name_encoding(sequence, found[0] if found else None, options)
    parts = read_parts(sequence, names)
    phrases = charts.take_phrases(parts)
    candidates = choose(parts, options.track, options.channel)
    chosen = options.track is not None or options.channel is not None
    where = read_record(sequence, found, parts)
    ours = where is not None and (not chosen or any(part in candidates for part in where.parts[:1]))
    if not where or not ours:
        singers = {part.track for part in candidates}
        where = Where(Song(ticks_per_quarter=sequence.ticks_per_quarter))
        where.stream = streams.choose_stream(found, singers, chosen=chosen)
    song, stream = where.song, where.stream
    encoding = options.encoding or streams.declared_encoding(sequence, stream)
    encoding = encoding or streams.guessed_encoding(stream, notice=True)
    where.encoding, where.name_encoding = encoding, names
    where.options, where.all_parts, where.phrases = options, parts, phrases
    if ours and stream and not song.has_melody:
        where.ticks = [item.tick for item in dialects.parse(streams.decode_events(stream.events, where.encoding))]
    elif not ours:
        rows = stacks.read_stacks(stream, encoding) if stream else None
        if stream and rows and len(rows.verses) > 1 and options.verse is None:
            return _read_verses(*stacks.write_out(sequence, stream, rows.verses), options, encoding)
        if stream and rows:
            one = stacks.pick_verse(rows, options.verse or 1)
            stream.events, where.verses, song.chords = one or rows.verses[0], rows.verses if one else [], rows.chords
        words = read_words(stream, encoding, phrases.get(stream.track) if stream else None)
        if stream and not any(b" " in event.data for event in stream.events):
            join_bare_syllables(words.sung, options.language)
        label_sections(words.sung, sequence, names)
        _set_lines(where, words, candidates, options.language, solo=len(parts) == 1)
    if not song.lines and not parts:
        raise MmsongError("it has no notes and no words. Give a file that holds a song.")
    _keep_accompaniment(where)
    _read_header(sequence, found, where, ours=ours)
    where.song = song.copy()
    song.source = Source("midi", data, where)
    return song


def _name_encoding(sequence: Sequence, stream: streams.Stream | None, options: ReadOptions) -> str | None:
    """Choose the encoding of track names that are not UTF-8: that of the words, which give far more to go on."""
    words = (
        options.encoding
        or streams.declared_encoding(sequence, stream)
        or streams.guessed_encoding(stream, notice=False)
    )
    return name_encoding(sequence) if words in (None, "utf-8") else words


def _read_verses(sequence: Sequence, length: int, options: ReadOptions, encoding: str | None) -> Song:
    """Read a file whose verses have been written out, each `length` ticks long, and make each verse a section."""
    song = read(serialise(sequence), replace(options, verse=1, encoding=encoding))
    if song.source and song.has_melody and "lines" in song.guessed:
        verses = groupby(song.syllables, lambda syllable: syllable.notes[0].onset // length)
        song.lines = [Line(list(syllables), "verse", True) for _, syllables in verses]
        song.source.where.song = replace(song.copy(), source=None)
    return song


def _read_header(sequence: Sequence, found: list[streams.Stream], where: Where, *, ours: bool) -> None:
    """Set the title, credits, chords, tempos, metres and keys."""
    song = where.song
    song.title = header.read_title(sequence, where.name_encoding)
    notices = song.metadata.get("notice", "").splitlines()
    song.metadata |= read_credits(notices) | header.read_metadata(sequence, where.name_encoding)
    found = [stream for stream in found if stream is not where.stream or not ours]
    if markers := header.read_chords(sequence, found, header.section_markers(song) if ours else None):
        song.chords = sorted({chord.onset: chord for chord in markers.values()}.values(), key=lambda x: x.onset)
    symbols = {(chord.onset, chord.symbol.encode()) for chord in song.chords}
    events = (event for track in sequence.tracks for event in track if event.status in (LYRIC, TEXT)) if symbols else ()
    where.chord_events = [*markers, *(x for x in events if (x.tick, x.data.strip(b" \0\r\n[]")) in symbols)]
    read_conductor(sequence, song)
    if not where.keys_meant:
        doubt_keys(song)


def _set_lines(where: Where, words: Words, candidates: list[Part], language: str | None, *, solo: bool) -> None:
    """Put the words on notes. In a `solo`, a file of one part, notes without words stay in the melody."""
    song, sung, quarter = where.song, words.sung, where.song.ticks_per_quarter
    check_limit(len(sung), MAX_SYLLABLES, "syllables")
    check_limit(sum(bool(item.opens) for item in sung), MAX_LINES, "lines")
    song.chords = song.chords or words.chords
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
        where.lag = voice.lag
        if solo:
            song.lines = fill_wordless(song.lines, voice.melody)
        return
    song.lines, where.ticks = unaligned(sung, split)
    if not candidates:
        return
    where.parts = [likeliest(candidates, quarter)]
    if sung:
        cause = "are timed by the line and not by the syllable" if words.bulk else "do not match the notes of any track"
        logger.warning("The words %s, so they are kept beside the music, not on it.", cause)
    else:
        song.lines = [Line([Syllable(notes=[note]) for note in top_line(where.parts[0].music.notes, quarter)])]


def _keep_accompaniment(where: Where) -> None:
    """Keep every note outside the melody: the other parts, and a vocal part's lower voices and interludes."""
    song, parts, vocal = where.song, where.all_parts, where.parts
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
            where.accompaniment.append(part)
    if song.has_melody:
        song.program = vocal[0].music.program
