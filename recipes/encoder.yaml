# mmsong train encoder
# For MusicBERT's own sizes: mmsong train encoder task.preset=small model={} task.notes=1000 (or task.preset=base).
description: The shipped music encoder, pre-trained by bar-level masking
head: encoder
output: runs/encoder
data:
  corpora: {pop909: 1, lieder: 0.5, openewld: 2, freehymns: 0.5, openhymnal: 0.5, cantopop: 2}
  languages: [en, zh, yue]
model:
  num_hidden_layers: 3
  num_attention_heads: 4
  max_positions: 514
  dropout: 0.0
task: {preset: tiny, notes: 126, transpose: 5, bar_offset: 0, accompanied: 0.3}
train:
  steps: 20000
  minutes: 6
  batch_tokens: 2048
  optimizer: muon
  learning_rate: 3.0e-3
  warmup_steps: 50
  weight_decay: 0.01
  adam_beta2: 0.98
  evaluations: 4
