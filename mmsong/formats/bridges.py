"""Songs to and from `muspy.Music` and `miditoolkit.MidiFile`.

Both hold lyrics as MIDI does, as texts with ticks. They get the `standard` dialect, and are read as a MIDI
file is. The melody is the first track, named `Vocal`. Ticks are kept. Each library is imported when needed.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from mmsong.formats import midi
from mmsong.formats.credits import labelled_credits, read_credits
from mmsong.formats.infer_missing import complete
from mmsong.formats.midi.conductor import changes
from mmsong.formats.midi.events import LYRIC, MARKER, Event, serialise
from mmsong.formats.midi.header import section_markers
from mmsong.formats.midi.spelling import spell
from mmsong.formats.midi.streams import Timed
from mmsong.formats.midi.writer import VOCAL, all_tracks, create
from mmsong.formats.options import ReadOptions
from mmsong.song import Key, Meter, Note, Song, Tempo, Track, validate

if TYPE_CHECKING:
    import miditoolkit
    import muspy


def to_muspy(song: Song) -> "muspy.Music":
    """Convert a song to a `muspy.Music`. Section labels become annotations of the group `marker`."""
    import muspy

    credits = labelled_credits(song.metadata)
    rights = credits.pop("Copyright", None)
    creators = [f"{label}: {name}" for label, name in credits.items()]
    return muspy.Music(
        metadata=muspy.Metadata(title=song.title, creators=creators, copyright=rights),
        resolution=song.ticks_per_quarter,
        tempos=[muspy.Tempo(tempo.onset, tempo.bpm) for tempo in song.tempos],
        key_signatures=[
            muspy.KeySignature(key.onset, key.tonic, "minor" if key.minor else "major", key.fifths) for key in song.keys
        ],
        time_signatures=[muspy.TimeSignature(meter.onset, meter.numerator, meter.denominator) for meter in song.meters],
        lyrics=[muspy.Lyric(tick, text) for tick, text in _lyrics(song)],
        annotations=[muspy.Annotation(tick, text, "marker") for tick, text in section_markers(song)],
        tracks=[
            muspy.Track(
                track.program,
                track.drums,
                track.name,
                [muspy.Note(note.onset, note.pitch, note.duration, note.velocity) for note in track.notes],
            )
            for track in all_tracks(song)
        ],
    )


def from_muspy(music: "muspy.Music", *, track: int | None = None, encoding: str | None = None) -> Song:
    """Convert a `muspy.Music` to a song. `track` counts from 1, and names the vocal line.

    `encoding` is that of lyrics that were loaded as Latin-1, as muspy does with MIDI. UTF-8 needs no naming.
    """
    song = Song(
        ticks_per_quarter=int(music.resolution),
        title=music.metadata.title if music.metadata else None,
        tempos=changes(Tempo(float(tempo.qpm), int(tempo.time)) for tempo in music.tempos),
        meters=_meters(music.time_signatures),
        keys=changes(key for signature in music.key_signatures if (key := _muspy_key(signature))),
    )
    for part in music.tracks:
        struck = [(note, note.pitch) for note in part.notes] + [(c, pitch) for c in part.chords for pitch in c.pitches]
        notes = [_note(item.time, item.duration, pitch, item.velocity) for item, pitch in struck]
        song.accompaniment.append(Track(notes, part.name or "", int(part.program), bool(part.is_drum)))
    own = [part.lyrics for number, part in enumerate(music.tracks, 1) if number == track and part.lyrics]
    lyrics = max(own or [music.lyrics, *(part.lyrics for part in music.tracks)], key=len)
    # muspy spells a MusicXML word as "riv -", "- er".
    timed = [(int(lyric.time), re.sub(r"^- (?=\S)|(?<=\S) -$", "-", lyric.lyric)) for lyric in lyrics]
    labels = [(int(item.time), str(item.annotation)) for item in music.annotations if item.group == "marker"]
    song = _read(song, timed, labels, track, encoding)
    if about := music.metadata:
        song.metadata |= read_credits(about.creators) | ({"copyright": about.copyright} if about.copyright else {})
    return song


def to_miditoolkit(song: Song) -> "miditoolkit.MidiFile":
    """Convert a song to a `miditoolkit.MidiFile`, without its title. Save it with `dump(path, charset="utf-8")`."""
    import miditoolkit

    file = miditoolkit.MidiFile(ticks_per_beat=song.ticks_per_quarter)
    file.tempo_changes = [miditoolkit.TempoChange(tempo.bpm, tempo.onset) for tempo in song.tempos]
    file.time_signature_changes = [miditoolkit.TimeSignature(m.numerator, m.denominator, m.onset) for m in song.meters]
    file.key_signature_changes = [miditoolkit.KeySignature(key.name, key.onset) for key in song.keys]
    file.lyrics = [miditoolkit.Lyric(text, tick) for tick, text in _lyrics(song)]
    file.markers = [miditoolkit.Marker(text, tick) for tick, text in section_markers(song)]
    for track in all_tracks(song):
        notes = [miditoolkit.Note(note.velocity, note.pitch, note.onset, note.end) for note in track.notes]
        file.instruments.append(miditoolkit.Instrument(track.program, track.drums, track.name, notes))
    file.max_tick = song.end + 1
    return file


def from_miditoolkit(file: "miditoolkit.MidiFile", *, track: int | None = None, encoding: str | None = None) -> Song:
    """Convert a `miditoolkit.MidiFile` to a song. `track` and `encoding` are as in `from_muspy`.

    miditoolkit drops text events, so give a karaoke file to `mmsong.read` instead.
    """
    song = Song(
        ticks_per_quarter=int(file.ticks_per_beat),
        tempos=changes(Tempo(float(change.tempo), int(change.time)) for change in file.tempo_changes),
        meters=_meters(file.time_signature_changes),
        keys=changes(Key.parse(change.key_name, int(change.time)) for change in file.key_signature_changes),
    )
    for part in file.instruments:
        notes = [_note(note.start, note.end - note.start, note.pitch, note.velocity) for note in part.notes]
        song.accompaniment.append(Track(notes, part.name or "", int(part.program), bool(part.is_drum)))
    timed, labels = ([(int(item.time), item.text) for item in items] for items in (file.lyrics, file.markers))
    return _read(song, timed, labels, track, encoding)


def _lyrics(song: Song) -> Timed:
    return spell(song, "standard", [syllable.notes[0].onset if syllable.notes else 0 for syllable in song.syllables])


def _note(onset: int, duration: int, pitch: int, velocity: int) -> Note:
    return Note(int(onset), max(1, int(duration)), int(pitch), max(1, int(velocity)))


def _meters(signatures: Iterable[Any]) -> list[Meter]:
    return changes([Meter(), *(Meter(int(s.numerator), int(s.denominator), int(s.time)) for s in signatures)])


def _muspy_key(signature: "muspy.KeySignature") -> Key | None:
    minor = signature.mode == "minor"
    if signature.fifths is not None and abs(signature.fifths) <= 7:
        return Key(int(signature.fifths), minor, int(signature.time))
    return None if signature.root is None else Key.from_tonic(int(signature.root), minor, int(signature.time))


def _read(music: Song, lyrics: Timed, labels: Timed, track: int | None, encoding: str | None) -> Song:
    """Read some tracks and timed texts as the MIDI file that would hold them."""
    validate(music)
    data, charset = [text.encode() for _, text in lyrics], "utf-8"
    with suppress(UnicodeError):
        loaded = [text.encode("latin-1") for _, text in lyrics]
        if not encoding:
            b"".join(loaded).decode()
        data, charset = loaded, encoding or charset
    sequence, _ = create(music, "standard")
    conductor = sequence.tracks.pop(0)
    conductor += [Event(max(0, tick), LYRIC, text) for (tick, _), text in zip(lyrics, data, strict=True)]
    conductor += [Event(max(0, tick), MARKER, text.encode()) for tick, text in labels]
    sequence.tracks.append(conductor)
    is_ours = any(part.name == VOCAL and part.notes for part in music.accompaniment[:1])
    song = midi.read(serialise(sequence), ReadOptions(charset, 1 if is_ours and track is None else track))
    song.title, song.source = music.title, None
    if is_ours:
        song.keys, song.guessed = music.keys, song.guessed - {"mode"}
    return complete(song)
