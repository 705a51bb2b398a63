# mmsong train lyrics-zh-text && mmsong train lyrics-zh-small
base: lyrics-zh-text
description: Mandarin lyrics for a melody. The model of `lyrics-zh-text`, cued by the frozen shared encoder.
output: runs/lyrics-zh-small
data:
  corpora: {telemelody: 4.0, muchin: 0.5, songci: 0.05}
model: {music: cues}
task: {start_from: runs/lyrics-zh-text/model}
train: {steps: 120, batch_tokens: 2048, optimizer: adamw, learning_rate: 5.0e-4, warmup_steps: 10, evaluations: 6}
