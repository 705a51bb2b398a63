"""Turn a song into sound: the melody sung or played as a tone, over its accompaniment.

`singing` makes song of what a `Speaker` says, `instruments` plays the tracks, and `mixing` balances the two.
"""

from mmsong.audio.rendering import MAX_MINUTES, VOICES, Sound, check_options, render

__all__ = ["MAX_MINUTES", "VOICES", "Sound", "check_options", "render"]
