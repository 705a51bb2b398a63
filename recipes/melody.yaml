# mmsong train melody
description: The shipped melody model, with every control optional, and its VQ-VAE
head: melody
output: runs/melody
data:
  corpora:
    rockcorpus: 0.9  # Its songs are seen twice, as rock and as pop. Many more passes, and they are learnt by heart.
    pop909-structure: 0.7
    telemelody: 1
    cantopop: 1.3
    openewld: 1
    pg-scores: 1.5
    pdsa-tunes: 1.5
    lieder: 0.3
    freehymns: 0.4
    openhymnal: 0.25
  languages: [en, zh, yue, de]
model:
  conditions: [meaning, tone, labels, notes, rhythm, pitch, duration, prosody, form, song, clock, chord, bars, echo, features]
task:
  feature_share: 0.12
  repeats: 0.7
  joined: 0.2
  also_as: {rock: pop}
  words: {pop909-structure: zh, rockcorpus: en}
train:
  steps: 4000
  batch_tokens: 3072
  optimizer: muon
  learning_rate: 4.0e-3
  final_rate: 0.02
  warmup_steps: 50
  weight_decay: 0.1
  adam_beta2: 0.98
  evaluations: 12
