head: melody
output: runs/melody
data:
  corpora:
    rockcorpus: 0.9
    pop909-structure: 0.7
    telemelody: 1.0
    cantopop: 1.3
    openewld: 1.0
    pg-scores: 1.5
    pdsa-tunes: 1.5
    lieder: 0.3
    freehymns: 0.4
    openhymnal: 0.25
  folder: null
  languages:
  - en
  - zh
  - yue
  - de
  open_only: true
  songs: null
  package: null
description: The shipped melody model, with every control optional, and its VQ-VAE
model:
  conditions:
  - meaning
  - tone
  - labels
  - notes
  - rhythm
  - pitch
  - duration
  - prosody
  - form
  - song
  - clock
  - chord
  - bars
  - echo
  - features
task:
  feature_share: 0.12
  repeats: 0.7
  joined: 0.2
  also_as:
    rock: pop
  words:
    pop909-structure: zh
    rockcorpus: en
  start_from: runs/melody-0.1.0
train:
  steps: 1500
  minutes: null
  batch_tokens: 3072
  batches: 1
  optimizer: muon
  device: auto
  precision: auto
  learning_rate: 0.0025
  final_rate: 0.02
  warmup_steps: 50
  weight_decay: 0.1
  adam_beta2: 0.98
  max_grad_norm: 1.0
  evaluations: 4
  seed: 0
