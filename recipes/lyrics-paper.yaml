# mmsong train lyrics-paper
description: The MLG report's lyric writer. The first 512 notes, then the text, with no alignment.
head: lyrics
output: runs/lyrics-paper
data:
  corpora: {openewld: 2.0, lieder: 0.7, freehymns: 0.25, openhymnal: 0.15}
  languages: [en]
# The report tunes all of GPT-2: model.tuning=full train.learning_rate=5e-5
model:
  language_model: openai-community/gpt2
  lora_rank: 8
  music: prefix
  counts: false
  hints: false
  context: 400
  styles: {pop: Song lyrics, hymn: Old hymn, art: Old poem}
task: {opening_only: true, text_only: 0, validation_tokens: 1500, report_tokens: 2500}
train:
  steps: 700
  batch_tokens: 1  # A song a step.
  learning_rate: 1.0e-3
  warmup_steps: 20
  adam_beta2: 0.98
  evaluations: 4
