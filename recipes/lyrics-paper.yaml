# mmsong train lyrics-paper
base: lyrics-gpt2
description: The MLG report's lyric writer. The first 512 notes, then the text, with no alignment.
output: runs/lyrics-paper
# The report tunes all of GPT-2: model.tuning=full train.learning_rate=5e-5
model: {music: prefix, counts: false, hints: false, context: 400}
task: {opening_only: true, text_only: 0, validation_tokens: 1500, report_tokens: 2500}
train: {steps: 160, batch_tokens: 1, learning_rate: 1.0e-3, evaluations: 2}  # A song a step.
