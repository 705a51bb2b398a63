# mmsong train paper-lyrics-only
description: The paper's melody model with no musical controls
base: paper
output: runs/paper-lyrics-only
model:
  conditions: [meaning, tag, tone]
