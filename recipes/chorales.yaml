# mmsong train chorales
description: A small melody model from the Bach chorales that music21 installs. Minutes on a laptop, with no download
head: melody
output: runs/chorales
data:
  package: music21/corpus/bach
  corpora: {bach: 1}
model:
  conditions: [labels, notes, rhythm, pitch, duration, prosody, form, song, clock]
  hidden_size: 96
  num_hidden_layers: 3
  intermediate_size: 288
  dropout: 0.1
task: {repeats: 0.5}
train:
  steps: 300
  batch_tokens: 2048
  optimizer: muon
  learning_rate: 5.0e-3
  warmup_steps: 20
  weight_decay: 0.1
  adam_beta2: 0.98
  evaluations: 6
