"""Choose the voice and the backing of a song, and render them."""

import logging
import os
from contextlib import nullcontext
from dataclasses import dataclass
from importlib import import_module

import numpy as np
from numpy.typing import NDArray

from mmsong import languages
from mmsong.arrange import BACKINGS, add_backing
from mmsong.audio import tone
from mmsong.audio.speaker import RATE, Speaker
from mmsong.errors import MmsongError
from mmsong.files import expanded
from mmsong.song import Song, validate

logger = logging.getLogger(__name__)

VOICES = ("sung", "tone")
SPEAKERS = {"en": "mmsong.audio.piper"}
"""For each language that can be sung, the module whose `load()` returns its `Speaker`."""
MAX_MINUTES = 30


@dataclass(frozen=True, slots=True)
class Sound:
    """16-bit samples, shaped (frames,) for the voice alone and (frames, 2) with a backing, at `rate` a second."""

    samples: NDArray[np.int16]
    rate: int


def render(
    song: Song, *, voice: str | None = None, backing: str | None = None, soundfont: str | os.PathLike[str] | None = None
) -> Sound:
    """Return the song as sound, which starts at the start of its first bar.

    `voice` is `sung` or `tone`. Words are sung by default, and where that cannot be done the tone plays and the reason
    is logged. `backing` is one of `mmsong.arrange.BACKINGS`. By default the song's own accompaniment plays, or a
    piano if it has only chords. `soundfont` is an `.sf2` or `.sf3` file to play it on.
    """
    check_options(voice, backing, soundfont)
    validate(song)
    if not song.has_melody:
        raise MmsongError("there is no melody on the words to play. Write .txt or .json, or run `mmsong melody`.")
    if not song.seconds(song.notes[-1].end if backing == "none" else song.end) <= MAX_MINUTES * 60:
        raise MmsongError(
            f"it lasts more than {MAX_MINUTES} minutes, which is the limit for audio. Write .mid instead."
        )
    if backing or (song.chords and not _accompanied(song)):
        song = add_backing(song, backing or "piano")
    speaker = None if voice == "tone" else _speaker(song, asked=voice == "sung")
    alone = backing == "none" or not _accompanied(song)
    if alone and speaker is None:
        return Sound(tone.play(song), RATE)

    from mmsong.audio import singing  # It and the others import SciPy, which the tone can do without.

    with singing.begin(song, speaker) if speaker else nullcontext() as finish:
        from mmsong.audio import instruments, mixing  # This takes a second, in which the singing goes on.

        band = None if alone else instruments.play(song, soundfont)
        melody = finish() if finish else tone.play(song).astype(np.float32)
    if band is None:
        return Sound(mixing.master(melody), RATE)
    return Sound(mixing.master(mixing.mix(melody, band)), instruments.RATE)


def check_options(voice: str | None, backing: str | None, soundfont: str | os.PathLike[str] | None) -> None:
    """Refuse an unknown voice or backing, and a SoundFont that is not there."""
    for name, value, known in (("voice", voice, VOICES), ("backing", backing, BACKINGS)):
        if value is not None and value not in known:
            raise MmsongError(f"`{name}=` cannot be {value!r}. Choose one of {', '.join(known)}.")
    if soundfont is not None and not os.path.isfile(expanded(soundfont)):  # noqa: PTH113 - It never raises.
        raise MmsongError(f"there is no SoundFont at {soundfont}. Give `soundfont=` an .sf2 or .sf3 file.")


def _accompanied(song: Song) -> bool:
    return any(track.notes for track in song.accompaniment)


def _speaker(song: Song, *, asked: bool) -> Speaker | None:
    """Return the speaker of the song's language, or log why there is none."""
    if not song.has_words:
        if asked:
            logger.warning("The song has no words to sing, so a tone plays the melody.")
        return None
    code = song.language or languages.detect(song.text)
    code = languages.get(code).code if code and languages.knows(code) else code
    if code not in SPEAKERS:
        sung = " and ".join(languages.get(known).name for known in SPEAKERS)
        logger.warning("Only %s words can be sung, so a tone plays the melody.", sung)
        return None
    try:
        speaker: Speaker = import_module(SPEAKERS[code]).load()
    except ImportError as error:
        logger.warning(
            'Singing needs %s, so a tone plays the melody. Run `pip install ".[voice]"` in the clone.', error.name
        )
    except MmsongError as error:
        logger.warning("A tone plays the melody, since %s.", error)
    else:
        return speaker
    return None
