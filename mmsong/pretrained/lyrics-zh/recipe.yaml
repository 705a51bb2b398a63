head: lyrics
output: runs/lyrics-zh
data:
  corpora:
    songbook: 2.0
    telemelody: 0.7
    muchin: 0.5
    songci: 0.5
  folder: null
  languages:
  - zh
  open_only: true
  songs: null
  package: null
description: Mandarin lyrics for a melody. Chinese BERT with LoRA, run from left to
  right.
model:
  language_model: google-bert/bert-base-chinese
  lora_rank: 16
  deep_cues: 1
  context: 96
  longest_copy: 6
  styles:
    pop: 歌词
    classical: 宋词
  headings:
    verse: 主
    prechorus: 导
    chorus: 副
    bridge: 桥
  about: 关于
  decoding:
    temperature: 0.55
    fluency: 0.6
    max_lag: 5.0
    candidates: 72
    rhyme_candidates: 96
    reranked: 32
    ranker: 22.0
    poor_mark: 0.55
    poor_rhyme: 0.45
    missed_rhyme: 4.0
    tones:
    - 0
    - 0.2
    topic_pair: 1.0
    topic_lift: 0.35
    word_twice:
    - 2
    - 1
    - 1
    recent_word: 0.8
    stock_phrase: 0.4
task:
  tunes:
  - pop909-structure
  weights: {}
  most_songs:
    muchin: 150
    songci: 150
  text_only: 0.05
  uncued: 0.15
  validation_tokens: 6000
  report_tokens: 6000
train:
  steps: 400
  minutes: 4.0
  batch_tokens: 3072
  batches: 1
  optimizer: adamw
  device: auto
  precision: auto
  learning_rate: 0.001
  final_rate: 0.05
  warmup_steps: 15
  weight_decay: 0.0
  adam_beta2: 0.98
  max_grad_norm: 1.0
  evaluations: 1
  seed: 0
