# mmsong train lyrics-twin
base: lyrics
description: The text-only twin of `lyrics`. It knows each line's syllable count, and no music.
output: runs/lyrics-twin
model: {music: none}
