"""MusicXML to `Song`."""

from mmsong.formats.musicxml.document import Element, parse_score
from mmsong.formats.musicxml.header import read_header
from mmsong.formats.musicxml.parser import read_score
from mmsong.formats.options import ReadOptions
from mmsong.formats.score import perform
from mmsong.formats.score.performance import Performance
from mmsong.formats.signatures import has_default_signature
from mmsong.song import Song, Source


def read(data: bytes, options: ReadOptions) -> Song:
    """Read a score, with its repeats and verses unrolled in singing order."""
    song = read_tree(parse_score(data, options.encoding), options, quiet=False).song
    song.source = Source("musicxml", data, options)
    return song


def read_tree(root: Element, options: ReadOptions, *, quiet: bool = True) -> Performance:
    """Read the song in a `<score-partwise>`, with the place where each syllable is written."""
    performance = perform(read_score(root), options, quiet=quiet)
    read_header(performance.song, root)
    if "mode" in performance.song.guessed and has_default_signature(performance.song):
        performance.song.keys = []
    return performance
