# mmsong train lyrics-zh-text
description: The first stage of Mandarin lyrics. A new character-level GPT-2, on words alone.
head: lyrics
output: runs/lyrics-zh-text
data:
  corpora: {songci: 0.7, muchin: 2.0}
  languages: [zh]
model:
  language_model: null
  tuning: full
  size: {n_layer: 4, n_embd: 256, n_head: 4, n_positions: 192, resid_pdrop: 0.1, embd_pdrop: 0.1, attn_pdrop: 0.0}
  music: none
  context: 80
  styles: {pop: 歌词, classical: 宋词}
  about: ，关于
  longest_copy: 5
task:
  validation_tokens: 20000
  report_tokens: 20000
train:
  steps: 1100
  batch_tokens: 3072
  optimizer: muon
  learning_rate: 3.0e-3
  weight_decay: 0.1
  warmup_steps: 40
  adam_beta2: 0.98
  evaluations: 4
