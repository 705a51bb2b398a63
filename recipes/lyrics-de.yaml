# mmsong train lyrics-de && mmsong ranker fit marks/de.txt runs/lyrics-de/model
base: lora-lyrics
description: German lyrics, with LoRA on a base that knows German. It is told syllable counts, and no music.
output: runs/lyrics-de
data:
  corpora: {songbook: 1.0}
  languages: [de]
model:
  styles: {pop: Liedtext}
  about: " zum Thema "
  headings: {verse: Strophe, chorus: Refrain}
  context: 120
  longest_copy: 6
task: {rank: 4, uncued: 0.2, validation_tokens: 700, report_tokens: 900}
train: {steps: 370, batch_tokens: 256, learning_rate: 1.2e-3, evaluations: 2}
