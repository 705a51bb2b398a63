head: lyrics-adapter
output: runs/lyrics-es
data:
  corpora:
    songbook: 1.0
  folder: null
  languages:
  - es
  open_only: true
  songs: null
  package: null
description: Spanish lyrics, with LoRA on Granite. It is told syllable counts, and
  no music.
model:
  styles:
    pop: Letra de una canción
  context: 120
  about: ' sobre '
  headings:
    verse: Verso
    chorus: Coro
  longest_copy: 6
  deep_cues: 2
  decoding:
    temperature: 0.55
    fluency: 0.6
    max_lag: 5.0
    rhyme_candidates: 80
    reranked: 28
    ranker: 40.0
    poor_mark: 0.22
    poor_rhyme: 0.2
    missed_rhyme: 4.0
    stress:
    - 2
    - 0.5
    - -0.2
    topic_lift: 0.0
    stock_phrase: 0.3
task:
  rank: 8
  full: false
  uncued: 0.2
  validation_tokens: 6000
  report_tokens: 6000
  base: ibm-granite/granite-4.0-350m
  word_songs: 1
train:
  steps: 250
  minutes: 4.0
  batch_tokens: 2048
  batches: 1
  optimizer: adamw
  device: auto
  precision: auto
  learning_rate: 0.0012
  final_rate: 0.05
  warmup_steps: 15
  weight_decay: 0.0
  adam_beta2: 0.98
  max_grad_norm: 1.0
  evaluations: 1
  seed: 0
