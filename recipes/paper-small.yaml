# mmsong train paper-small
description: The paper's design and conditions at a size that converges in minutes on one core
base: paper
output: runs/paper-small
model:
  max_tokens: 384
  hidden_size: 128
  num_hidden_layers: 3
  num_attention_heads: 4
  intermediate_size: 384
  inner_dropout: 0.0
  condition_size: 16
  meaning_size: 32
  lyric_hidden_size: 32
  lyric_layers: 1
train:
  steps: 2400
  batch_tokens: 1536
  learning_rate: 2.0e-3
  warmup_steps: 100
  evaluations: 12
