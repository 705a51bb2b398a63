# mmsong train lyrics-de && mmsong ranker fit marks/de.txt runs/lyrics-de/model
base: lora-lyrics
description: German lyrics. German BERT with LoRA, run from left to right. It is told syllable counts, and no music.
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
task: {base: google-bert/bert-base-german-cased, word_songs: 1, uncued: 0.2, validation_tokens: 700, report_tokens: 900}
train: {steps: 330, batch_tokens: 256, learning_rate: 1.2e-3}
