# mmsong train lyrics-zh && mmsong ranker fit marks/zh.txt runs/lyrics-zh/model
base: lyrics
description: Mandarin lyrics for a melody. Chinese BERT with LoRA, run from left to right.
output: runs/lyrics-zh
data:
  corpora: {songbook: 2.0, telemelody: 0.7, muchin: 0.5, songci: 0.5}
  languages: [zh]
model:
  language_model: google-bert/bert-base-chinese
  lora_rank: 16
  deep_cues: 1
  context: 96
  styles: {pop: 歌词, classical: 宋词}
  about: 关于
  headings: {verse: 主, prechorus: 导, chorus: 副, bridge: 桥}
  # Set on validation tunes. Its ranker's marks lie closer together than the English one's, so they are worth more.
  decoding:
    temperature: 0.55
    fluency: 0.6
    max_lag: 5.0
    candidates: 72
    rhyme_candidates: 96
    reranked: 32
    ranker: 22.0
    poor_mark: 0.55
    poor_rhyme: 0.45
    missed_rhyme: 4.0
    tones: [0, 0.2]
    topic_pair: 1.0
    topic_lift: 0.35
    word_twice: [2, 1, 1]
    recent_word: 0.8
    stock_phrase: 0.4
task:
  tunes: [pop909-structure]
  weights: {}
  most_songs: {muchin: 150, songci: 150}
  validation_tokens: 2000
  report_tokens: 2500
train: {steps: 850, minutes: 11, batch_tokens: 256, learning_rate: 1.0e-3}
