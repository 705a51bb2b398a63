head: lyrics-adapter
output: runs/lyrics-de
data:
  corpora:
    songbook: 1.0
  folder: null
  languages:
  - de
  open_only: true
  songs: null
  package: null
description: German lyrics, with LoRA on a base that knows German. It is told syllable
  counts, and no music.
model:
  styles:
    pop: Liedtext
  context: 120
  about: ' zum Thema '
  headings:
    verse: Strophe
    chorus: Refrain
  longest_copy: 6
  deep_cues: 1
  decoding:
    temperature: 0.55
    fluency: 0.6
    max_lag: 5.0
    reranked: 28
    ranker: 45.0
    poor_mark: 0.25
    poor_rhyme: 0.21
    missed_rhyme: 4.0
    stress: [2.5, 0.6, -0.3]
    topic_word: 2.0
    topic_lift: 0.15
    stock_phrase: 0.45
task:
  rank: 8
  full: false
  uncued: 0.2
  validation_tokens: 700
  report_tokens: 900
  word_songs: 1
  base: google-bert/bert-base-german-cased
train:
  steps: 330
  minutes: null
  batch_tokens: 256
  batches: 1
  optimizer: adamw
  device: auto
  precision: auto
  learning_rate: 0.0012
  final_rate: 0.05
  warmup_steps: 8
  weight_decay: 0.0
  adam_beta2: 0.98
  max_grad_norm: 1.0
  evaluations: 3
  seed: 0
