# mmsong train lyrics-de
base: lyrics
description: German lyrics, with LoRA on a base that knows German. It is told syllable counts, and no music.
output: runs/lyrics-de
data:
  corpora: {songbook: 1.0}
  languages: [de]
model:
  language_model: ibm-granite/granite-4.0-350m
  lora_rank: 4
  deep_cues: 2
  music: none
  styles: {pop: Liedtext}
  about: " zum Thema "
  headings: {verse: Strophe, chorus: Refrain}
task: {tunes: [], weights: {}, most_songs: {}, validation_tokens: 500, report_tokens: 600}
train: {steps: 200, batch_tokens: 256, learning_rate: 1.5e-3, warmup_steps: 6}
