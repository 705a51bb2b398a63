# mmsong train paper
description: CSL-L2M at the paper's size and settings, with tags and the twelve attributes
head: melody
output: runs/paper
data:
  corpora: {telemelody: 1, cantopop: 1}
model:
  conditions: [meaning, tag, tone, labels, notes, rhythm, pitch, duration]
  tokenizer: paper
  max_tokens: 2048
  normalize: false
  optional: false
  hidden_size: 512
  num_hidden_layers: 12
  num_attention_heads: 8
  intermediate_size: 2048
  pre_norm: false
  rotary: false
  dropout: 0.1
  inner_dropout: 0.1
  initializer_range: 0.01
  condition_size: 32
  knots: 0
  meaning_size: 128
  lyric_characters: ""
  lyric_vocab_size: 4676
  lyric_hidden_size: 512
  lyric_layers: 12
  feature_reader: tokens
  codebook_size: 2048
  commitment: 1.0
  commitment_start: 10000
  commitment_cycle: 5000
train:
  steps: 150000
  batch_tokens: 4096  # About four songs.
  learning_rate: 1.0e-4
  final_rate: 0.05
  warmup_steps: 200
  max_grad_norm: 0.5
  evaluations: 100
