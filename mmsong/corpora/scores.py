"""What the MusicXML corpora share."""

from dataclasses import replace

from mmsong.errors import MmsongError
from mmsong.formats.infer_missing import complete
from mmsong.song import Song, Track


def finish(song: Song) -> Song:
    """Move passages without words, such as cues, to the accompaniment, and infer what the score does not say."""
    if not song.has_words:
        raise MmsongError("it has no words.")
    played = [note for syllable in song.syllables if not syllable.text for note in syllable.notes]
    if played:
        song.accompaniment.append(Track(played, "Melody without words", song.program))
    lines, opens = [], False
    for line in song.lines:
        opens |= line.section_start
        if syllables := [syllable for syllable in line.syllables if syllable.text]:
            lines.append(replace(line, syllables=syllables, section_start=opens))
            opens = False
    return complete(replace(song, lines=lines, source=None))
