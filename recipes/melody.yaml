# mmsong train melody
description: The shipped melody model, with every control optional, and its VQ-VAE
head: melody
output: runs/melody
data:
  corpora: {pop909: 1, telemelody: 1.5, cantopop: 2, openewld: 2, lieder: 0.6, freehymns: 0.8, openhymnal: 0.6}
  languages: [en, zh, yue, de]
model:
  conditions: [meaning, tone, labels, notes, rhythm, pitch, duration, prosody, form, song, clock, features]
task: {feature_share: 0.2, repeats: 0.7}
train:
  steps: 20000
  minutes: 44
  batch_tokens: 3072
  optimizer: muon
  learning_rate: 4.0e-3
  final_rate: 0.02
  warmup_steps: 50
  weight_decay: 0.1
  adam_beta2: 0.98
  evaluations: 12
