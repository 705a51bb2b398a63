# mmsong train lyrics-gpt2
description: English lyrics for a melody. GPT-2 with LoRA, cued by the frozen shared encoder.
head: lyrics
output: runs/lyrics-gpt2
data:
  corpora: {openewld: 2.0, lieder: 0.7, freehymns: 0.25, openhymnal: 0.15}
  languages: [en]
model:
  language_model: openai-community/gpt2
  lora_rank: 8
  context: 80
  # Each style is learnt under its own prompt, so the diction of hymns and art songs stays out of the default.
  styles: {pop: Song lyrics, hymn: Old hymn, art: Old poem}
task:
  validation_tokens: 2500
  report_tokens: 5000
train:
  steps: 400
  batch_tokens: 448
  learning_rate: 1.2e-3
  warmup_steps: 20
  adam_beta2: 0.98
  evaluations: 2
