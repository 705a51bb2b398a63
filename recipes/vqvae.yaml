# mmsong train vqvae
# The melody recipe learns its features along with its decoder. To train them first and freeze them, as the paper does:
# mmsong train vqvae && mmsong train melody task.features_from=runs/vqvae/model
description: A VQ-VAE by itself, which reads lines through the shared encoder
base: melody
output: runs/vqvae
model:
  conditions: [features, form, clock]
  optional: false
