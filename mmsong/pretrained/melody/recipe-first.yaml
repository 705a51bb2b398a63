head: melody
output: runs/melody
data:
  corpora:
    pop909: 1.0
    telemelody: 1.5
    cantopop: 2.0
    openewld: 2.0
    lieder: 0.6
    freehymns: 0.8
    openhymnal: 0.6
  folder: null
  languages:
  - en
  - zh
  - yue
  - de
  open_only: true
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
  - features
task:
  feature_share: 0.2
  repeats: 0.7
train:
  steps: 20000
  minutes: 44.0
  batch_tokens: 3072
  optimizer: muon
  learning_rate: 0.004
  final_rate: 0.02
  warmup_steps: 50
  weight_decay: 0.1
  adam_beta2: 0.98
  max_grad_norm: 1.0
  evaluations: 12
  seed: 0
