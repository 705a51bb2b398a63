head: lyrics
output: runs/lyrics-gpt2
data:
  corpora:
    songbook: 1.0
    openewld: 0.2
    lieder: 0.12
    freehymns: 0.06
  folder: null
  languages:
  - en
  open_only: true
  songs: null
  package: null
description: English lyrics for a melody. GPT-2 with LoRA, cued by the frozen shared
  encoder.
model:
  language_model: openai-community/gpt2
  lora_rank: 8
  deep_cues: 2
  context: 120
  longest_copy: 6
  styles:
    pop: Song lyrics
    hymn: Old hymn
    art: Old poem
  headings:
    verse: Verse
    prechorus: Pre
    chorus: Chorus
    bridge: Bridge
task:
  tunes:
  - pop909-structure
  - openewld
  - pdsa-tunes
  weights:
    songbook/en/[abc]*: 0.5
    songbook/*: 1.2
  most_songs:
    lieder: 120
    freehymns: 200
  text_only: 0.05
  uncued: 0.15
  validation_tokens: 1000
  report_tokens: 1500
train:
  steps: 520
  minutes: null
  batch_tokens: 384
  batches: 1
  optimizer: adamw
  device: auto
  precision: auto
  learning_rate: 0.0012
  final_rate: 0.05
  warmup_steps: 12
  weight_decay: 0.0
  adam_beta2: 0.98
  max_grad_norm: 1.0
  evaluations: 2
  seed: 0
