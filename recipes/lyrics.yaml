# mmsong train lyrics && mmsong ranker fit marks/en.txt runs/lyrics/model
description: English lyrics for a melody. SmolLM2 with LoRA, cued by the frozen shared encoder.
head: lyrics
output: runs/lyrics
data:
  corpora: {songbook: 1.0, openewld: 0.2, lieder: 0.12, freehymns: 0.06}
  languages: [en]
model:
  language_model: HuggingFaceTB/SmolLM2-360M-Instruct
  lora_rank: 8
  deep_cues: 3
  context: 120
  longest_copy: 6
  # Each style is learnt under its own prompt, so the diction of hymns and art songs stays out of the default.
  styles: {pop: Song lyrics, hymn: Old hymn, art: Old poem}
  headings: {verse: Verse, prechorus: Pre, chorus: Chorus, bridge: Bridge}
task:
  tunes: [pop909-structure, openewld, pdsa-tunes]
  weights: {"songbook/en/[abc]*": 0.5, "songbook/*": 1.2}  # The plainer songs suit a small model better.
  most_songs: {lieder: 120, freehymns: 200}
  text_only: 0.05
  uncued: 0.15
  validation_tokens: 1000
  report_tokens: 1500
train:
  steps: 600
  batch_tokens: 384
  learning_rate: 1.2e-3
  warmup_steps: 12
  adam_beta2: 0.98
  evaluations: 2
