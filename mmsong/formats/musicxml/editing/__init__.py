"""Making a song's changes in a copy of the score that it was read from.

`copy` holds the score and its reading, and `changes` finds the written notes that an edit touches. `transposing`,
`bars`, `notes`, `small_notes`, `accidentals`, `words`, `other_rows`, `marks` and `parts` each make one kind of change,
and `attempts` tries the least invasive way that reads back as the song.
"""

from mmsong.formats.musicxml.editing.attempts import edit_source, lost_markings

__all__ = ["edit_source", "lost_markings"]
