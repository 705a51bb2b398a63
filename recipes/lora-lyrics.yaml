# mmsong train lora-lyrics data.corpora=my-songs
description: A lyric writer for the language of your songs, by LoRA on a base of your choice
head: lyrics-adapter
output: runs/lora-lyrics
data:
  corpora: {my-songs: 1}
model:
  styles: {pop: Song lyrics}
  context: 56
task: {rank: 8, full: false, uncued: 0.15, validation_tokens: 1500, report_tokens: 3000}
train:
  steps: 200
  batch_tokens: 384
  learning_rate: 2.0e-3
  warmup_steps: 8
  adam_beta2: 0.98
  evaluations: 3
