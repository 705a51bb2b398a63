"""Arranging a song: chords for its tune, and a backing that plays them. Each function returns a new `Song`."""

from dataclasses import replace

from mmsong.arrange.backing import play
from mmsong.arrange.harmoniser import find_chords
from mmsong.arrange.model import IDIOMS
from mmsong.arrange.progressions import cycle, lay_progression, parse_progression
from mmsong.errors import MmsongError
from mmsong.song import Song

__all__ = [
    "BACKINGS",
    "add_backing",
    "arrange",
    "cycle",
    "harmonise",
    "parse_progression",
    "with_chords",
]

BACKINGS = ("piano", "guitar", "band", "none")
_STYLES = ("pop", "ballad", *(name for names in IDIOMS.values() for name in names))


def arrange(song: Song, *, chords: str | None = None, backing: str | None = None, style: str | None = None) -> Song:
    """Give a song chords and a backing.

    `chords` is `auto` to harmonise the tune, or a progression such as `G D Em C`. By default the song keeps its own
    chords, and is harmonised if it has none. `backing` is one of `BACKINGS`, and replaces the song's accompaniment.
    By default a song keeps its own accompaniment, and gets a piano if it has none or if its chords are replaced.
    `style` replaces the song's, which decides the harmonic idiom and the rhythms.
    """
    if style and not set(style.lower().replace("'s", "").split()) & set(_STYLES):
        raise MmsongError(f"there is no style {style!r}. Use one of {', '.join(_STYLES)}.")
    song = replace(song, style=style or song.style)
    if backing is None and (chords is not None or all(track.vocal for track in song.accompaniment)):
        backing = "piano"
    if chords is None:
        song = song.copy() if song.chords else harmonise(song)
    elif isinstance(chords, str) and chords.strip().lower() == "auto":
        song = harmonise(add_backing(song, "none"))
    else:
        song = with_chords(song, chords)
    return song if backing is None else add_backing(song, backing)


def harmonise(song: Song) -> Song:
    """Replace the chords by ones that suit the tune and the style, and that agree with any accompaniment."""
    return replace(song.copy(), chords=find_chords(song))


def with_chords(song: Song, chords: str) -> Song:
    """Replace the chords by a progression such as `G D Em C` or `C G | Am F`, cycled from the first full sung bar."""
    if not isinstance(chords, str):
        raise MmsongError(f'`chords=` is of type {type(chords).__name__}. Give text, such as "G D Em C".')
    return replace(song.copy(), chords=lay_progression(song, parse_progression(chords)))


def add_backing(song: Song, backing: str = "piano") -> Song:
    """Replace the accompaniment by a backing that plays the song's chords. A song without chords is harmonised."""
    if backing not in BACKINGS:
        raise MmsongError(f"`backing=` cannot be {backing!r}. Choose one of {', '.join(BACKINGS)}.")
    song = song.copy() if song.chords or backing == "none" else harmonise(song)
    song.accompaniment = [track for track in song.accompaniment if track.vocal]
    if backing != "none":
        song.accompaniment += play(song, backing)
    return song
