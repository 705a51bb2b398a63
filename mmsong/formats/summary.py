"""What a song holds, as plain data and as text for a terminal."""

import re
from dataclasses import asdict
from typing import Any

from mmsong.formats.tracks import list_tracks
from mmsong.song import Song, pitch_name

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SHOWN_CHANGES = 6


def escape_controls(text: str) -> str:
    """Spell out, as `\\u001b`, every character that a terminal would obey instead of showing."""
    return _CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def summarise(song: Song) -> dict[str, Any]:
    """Gather the facts of a song for JSON. Lines and notes count from 1, and what is unknown is None or empty.

    A line's `last_note` is the number that `breaks` takes to end a line there.
    """
    pitches = [note.pitch for note in song.notes]
    return {
        "title": song.title,
        "language": song.language,
        "keys": [key.name for key in song.keys],
        "meters": [meter.name for meter in song.meters],
        "tempos": [round(tempo.bpm, 2) for tempo in song.tempos],
        "range": [pitch_name(min(pitches)), pitch_name(max(pitches))] if pitches else None,
        "seconds": round(song.seconds(song.end), 2),
        "notes": len(pitches),
        "syllables": sum(bool(syllable.text) for syllable in song.syllables),
        "chords": len(song.chords),
        "emotion": song.emotion,
        "style": song.style,
        "guessed": sorted(song.guessed),
        "metadata": dict(song.metadata),
        "tracks": [asdict(track) for track in list_tracks(song)],
        "lines": _lines(song),
    }


def _lines(song: Song) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    count = 0
    for section in song.sections:
        for line in section:
            pitches = [pitch_name(note.pitch) for note in line.notes]
            rows.append(
                {
                    "number": len(rows) + 1,
                    "section": line.section,
                    "section_start": line is section[0],
                    "text": line.text,
                    "syllables": [syllable.text for syllable in line.syllables],
                    "first_note": count + 1 if pitches else None,
                    "last_note": count + len(pitches) if pitches else None,
                    "pitches": pitches,
                }
            )
            count += len(pitches)
    return rows


def describe(song: Song) -> str:
    """Return the summary as text, with no control codes but its own line ends."""
    summary = summarise(song)
    rows = [f"{name:<9} {' '.join(value.split())}" for name, value in _facts(song, summary).items() if value]
    if len(summary["tracks"]) > 1:
        rows += ["", "Track  Channel  Notes  Role           Name", *map(_track_row, summary["tracks"])]
    if song.lines:
        rows += ["", f"Line  {'Notes':<9}  Syllables"]
    for row, line in zip(summary["lines"], song.lines, strict=True):
        if row["section_start"] and (line.section or row["number"] > 1):
            rows.append(f"[{line.section}]" if line.section else "")
        notes = f"{row['first_note']}-{row['last_note']}" if row["pitches"] else "-"
        rows.append(
            f"{row['number']:>4}  {notes:<9}  {len(line.syllables):>9}  {line.text or ' '.join(row['pitches'])}"
        )
    return "\n".join(map(escape_controls, rows))


def _facts(song: Song, summary: dict[str, Any]) -> dict[str, str | None]:
    def guess(value: str | None, *names: str) -> str:
        return (value or "unknown") + " (guessed)" * bool(value and song.guessed.intersection(names))

    words = f"{summary['syllables']} syllables" if song.has_words else "none"
    minutes, seconds = divmod(round(summary["seconds"]), 60)
    facts = {"Title": song.title, "Words": words}
    if song.has_words or song.language:
        facts["Language"] = guess(song.language, "language")
    if song.has_melody:
        which = " (which track it is was guessed)" * ("vocal" in song.guessed)
        facts["Melody"] = f"{summary['notes']} notes, {' to '.join(summary['range'])}{which}"
    else:
        facts["Melody"] = "not aligned with the words" if song.accompaniment and song.has_words else "none"
    if song.end:
        facts["Key"] = guess(_changes(summary["keys"]), "key") + " (major or minor guessed)" * ("mode" in song.guessed)
        facts["Metre"] = _changes(summary["meters"]) or "unknown"
        facts["Tempo"] = _changes([f"{bpm:g}" for bpm in summary["tempos"]]) or "unknown"
        facts["Length"] = f"{minutes}:{seconds:02}"
    facts["Chords"] = str(len(song.chords)) if song.chords else None
    facts |= {"Emotion": song.emotion, "Style": song.style, "Lines": guess(str(len(song.lines)), "lines")}
    return facts | {name.capitalize(): value for name, value in song.metadata.items() if name.capitalize() not in facts}


def _changes(values: list[str]) -> str:
    more = len(values) - _SHOWN_CHANGES
    return ", ".join(values[:_SHOWN_CHANGES]) + f" and {more} more" * (more > 0)


def _track_row(track: dict[str, Any]) -> str:
    numbers = f"{track['track'] or '-':>5}  {track['channel'] or '-':>7}  {track['notes']:>5}"
    return f"{numbers}  {track['role']:<13}  {track['name']}".rstrip()
