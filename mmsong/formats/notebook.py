"""A song as a notebook shows it: its score and a player, with no script and nothing from elsewhere."""

from base64 import b64encode
from html import escape

from mmsong.errors import MmsongError
from mmsong.formats import render, svg
from mmsong.formats.summary import describe
from mmsong.song import Song, validate

MAX_MINUTES = 5
"""The longest song that gets a player: the sound is saved in the notebook as MP3, at about 1.5 MB a minute."""


def html(song: Song) -> str:
    """Return the score above a player. A song that cannot be engraved, such as words alone, is described in text."""
    try:
        validate(song)
        score = b64encode(svg.write(song)).decode()
    except MmsongError as error:
        reason = f"<p>No score: {escape(str(error))}</p>" * song.has_melody
        return f"<pre>{escape(describe(song))}</pre>{reason}"
    picture = f'<img alt="{escape(song.text or "A melody")}" src="data:image/svg+xml;base64,{score}">'
    if song.seconds(song.end) > MAX_MINUTES * 60:
        return f"{picture}<p>It lasts more than {MAX_MINUTES} minutes. Save it as .mp3 or .mid to hear it.</p>"
    sound = b64encode(render(song, "song.mp3")).decode()
    return f'{picture}<br><audio controls src="data:audio/mpeg;base64,{sound}"></audio>'
