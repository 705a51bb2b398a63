head: lyrics
output: runs/lyrics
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
description: English lyrics for a melody. SmolLM2 with LoRA, cued by the frozen shared
  encoder.
model:
  language_model: HuggingFaceTB/SmolLM2-360M-Instruct
  lora_rank: 8
  deep_cues: 3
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
  decoding:
    candidates: 32
    rhyme_candidates: 64
    reranked: 14
    poor_mark: 0.7
    poor_rhyme: 0.62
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
  validation_tokens: 6000
  report_tokens: 6000
  marks: marks/en.txt
  marked_lines: 8
  preference: 0.2
train:
  steps: 480
  minutes: 4.0
  batch_tokens: 4096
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
