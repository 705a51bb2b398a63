"""Says who is credited for a song whose words have been replaced."""

from mmsong.song.labels import wording
from mmsong.song.song import Song


def credits_after(song: Song, words: Song) -> dict[str, str]:
    """Return the metadata that a song has once it is sung to other `words`, with any lyricist that those name.

    If none of its lines is left, its own lyricist goes, and its writer of words and music stays as the composer. A tune
    without words keeps them, since `words` may be theirs, unless those are empty and so are still to be written.
    """
    metadata = dict(song.metadata)
    left = (set(map(wording, song.lines)) - {""}) & set(map(wording, words.lines))
    if not left and (song.has_words or not words.has_words):
        metadata.pop("lyricist", None)
        if author := metadata.pop("writer", None):
            metadata.setdefault("composer", author)
    return metadata | {name: text for name, text in words.metadata.items() if name == "lyricist"}
