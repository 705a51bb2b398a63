# mmsong train melody
description: The shipped melody model, with every control optional, and its VQ-VAE
head: melody
output: runs/melody
data:
  corpora:
    rockcorpus: 3.5
    pop909-structure: 1
    telemelody: 1.5
    cantopop: 2
    openewld: 1.5
    pg-scores: 2
    pdsa-tunes: 1.5
    lieder: 0.35
    freehymns: 0.6
    openhymnal: 0.4
  languages: [en, zh, yue, de]
model:
  hidden_size: 256
  intermediate_size: 768
  conditions: [meaning, tone, labels, notes, rhythm, pitch, duration, prosody, form, song, clock, chord, bars, echo, features]
task:
  feature_share: 0.12
  repeats: 0.7
  joined: 0.2
  also_as: {rock: pop}
  words: {pop909-structure: zh, rockcorpus: en}
train:
  steps: 20000
  minutes: 52
  batch_tokens: 3072
  optimizer: muon
  learning_rate: 3.5e-3
  final_rate: 0.02
  warmup_steps: 50
  weight_decay: 0.15
  adam_beta2: 0.98
  evaluations: 8
