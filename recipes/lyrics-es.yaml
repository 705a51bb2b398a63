# mmsong train lyrics-es && mmsong ranker fit marks/es.txt runs/lyrics-es/model
base: lyrics-de
description: Spanish lyrics, with LoRA on a base that knows Spanish. It is told syllable counts, and no music.
output: runs/lyrics-es
data: {languages: [es]}
model:
  styles: {pop: Letra de una canción}
  about: " sobre "
  headings: {verse: Verso, chorus: Coro}
