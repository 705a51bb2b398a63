head: lyrics
output: runs/lyrics
data:
  corpora:
    openewld: 2.0
    lieder: 0.7
    freehymns: 0.25
    openhymnal: 0.15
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
  context: 80
  styles:
    pop: Song lyrics
    hymn: Old hymn
    art: Old poem
task:
  validation_tokens: 2500
  report_tokens: 5000
train:
  steps: 400
  minutes: null
  batch_tokens: 448
  batches: 1
  optimizer: adamw
  precision: auto
  learning_rate: 0.0012
  final_rate: 0.05
  warmup_steps: 20
  weight_decay: 0.0
  adam_beta2: 0.98
  max_grad_norm: 1.0
  evaluations: 2
  seed: 0
