# mmsong train paper-vqvae
description: The paper's VQ-VAE, whose decoder is told nothing but each line's learned features
base: paper
output: runs/paper-vqvae
model:
  conditions: [features]
  shared_tokens: true
