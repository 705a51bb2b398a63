# mmsong train lyrics-gpt2 && mmsong ranker fit marks/en.txt runs/lyrics-gpt2/model
base: lyrics
description: English lyrics for a melody. GPT-2 with LoRA, cued by the frozen shared encoder.
output: runs/lyrics-gpt2
model: {language_model: openai-community/gpt2, deep_cues: 2}
train: {steps: 520}
