head: melody-adapter
output: runs/melody-ja
data:
  corpora:
    pjs: 1.0
  folder: null
  languages:
  - ja
  open_only: true
  songs: null
  package: null
description: A LoRA adapter that teaches the melody model the language of your songs
model: {}
task:
  rank: 24
  full: false
train:
  steps: 60
  minutes: null
  batch_tokens: 1024
  batches: 1
  optimizer: adamw
  device: auto
  precision: auto
  learning_rate: 0.0015
  final_rate: 0.02
  warmup_steps: 5
  weight_decay: 0.0
  adam_beta2: 0.98
  max_grad_norm: 1.0
  evaluations: 5
  seed: 0
