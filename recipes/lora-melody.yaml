# mmsong train lora-melody data.corpora=my-songs
description: A LoRA adapter that teaches the melody model the language of your songs
head: melody-adapter
output: runs/lora-melody
data:
  corpora: {my-songs: 1}
task: {rank: 24, full: false}
train:
  steps: 120
  batch_tokens: 1024
  optimizer: adamw
  learning_rate: 1.5e-3
  final_rate: 0.02
  warmup_steps: 5
  adam_beta2: 0.98
  evaluations: 5
