# mmsong train paper-vqvae && mmsong train paper-features
description: The paper's melody model with learned features, from a trained paper-vqvae
base: paper
output: runs/paper-features
model:
  conditions: [meaning, tag, tone, labels, notes, rhythm, pitch, duration, features]
task:
  features_from: runs/paper-vqvae/model
