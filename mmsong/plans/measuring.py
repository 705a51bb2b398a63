"""Measures a song's plan, and fits that plan to other words."""

from dataclasses import replace

from mmsong.errors import MmsongError
from mmsong.languages.labels import labelled
from mmsong.metrics.attributes import line_attributes
from mmsong.plans.plan import Plan
from mmsong.plans.terms import TERMS, beat_steps
from mmsong.song import Song
from mmsong.song.labels import EMOTIONS, wording
from mmsong.song.sections import match_lines


def plan_of(song: Song) -> Plan:
    """Measure the plan that a song's melody follows. Sections that it does not name are found by rule."""
    if not song.has_melody:
        raise MmsongError("a plan describes a melody, and this song has none. Give a song with notes.")
    meter = song.locate(song.notes[len(song.notes) // 2].onset)[0] if song.meters else None
    tempos = [tempo for tempo in song.tempos if tempo.onset <= song.notes[0].onset] or song.tempos[:1]
    pitches, beat = [note.pitch for note in song.notes], beat_steps(meter)
    return Plan(
        key=song.key and replace(song.key, onset=0),
        meter=meter and replace(meter, onset=0),
        tempo=min(max(tempos[-1].bpm, 10), 500) if tempos else None,
        range=(min(pitches), max(pitches)),
        emotion=song.emotion if song.emotion in EMOTIONS else None,
        lines={
            number: {name: term.from_raw(raw, beat) for (name, term), raw in zip(TERMS.items(), values, strict=True)}
            for number, values in enumerate(line_attributes(song).tolist(), 1)
        },
        labels={number: line.section for number, line in enumerate(labelled(song).lines, 1) if line.section},
    )


def plan_like(other: Song, lyrics: Song) -> Plan:
    """Fit the plan of `other` to the lines of `lyrics`. A repeated line gets the plan of its first occurrence."""
    plan, matches = plan_of(other), match_lines(labelled(lyrics), labelled(other))
    firsts: dict[tuple[str | None, str], int] = {}
    lines, labels = {}, {}
    for number, (line, match) in enumerate(zip(labelled(lyrics).lines, matches, strict=True), 1):
        lines[number] = plan.lines[firsts.setdefault((line.section, wording(line)), match) + 1]
        labels[number] = line.section or "verse"
    return replace(plan, lines=lines, labels=labels)
