# mmsong train lyrics-paper-twin
base: lyrics-paper
description: The text-only twin of `lyrics-paper`, which is the ablation that the report never gave.
output: runs/lyrics-paper-twin
model: {music: none}
