# mmsong train lyrics-es && mmsong ranker fit marks/es.txt runs/lyrics-es/model
base: lyrics-de
description: Spanish lyrics, with LoRA on Granite. It is told syllable counts, and no music.
output: runs/lyrics-es
data: {languages: [es]}
model:
  styles: {pop: Letra de una canción}
  about: " sobre "
  headings: {verse: Verso, chorus: Coro}
  deep_cues: 2
  decoding:
    temperature: 0.55
    fluency: 0.6
    max_lag: 5.0
    rhyme_candidates: 80
    reranked: 28
    ranker: 40.0
    poor_mark: 0.22
    poor_rhyme: 0.2
    missed_rhyme: 4.0
    stress: [2, 0.5, -0.2]
    topic_lift: 0.0
    stock_phrase: 0.3
task: {base: ibm-granite/granite-4.0-350m, rank: 4}
train: {steps: 370, evaluations: 2}
