# mmsong train lyrics-zh-hub
head: lyrics
description: Mandarin lyrics on a base from the hub that knows Chinese, with LoRA.
output: runs/lyrics-zh-hub
data:
  corpora: {telemelody: 3.0, muchin: 1.0}
  languages: [zh]
model:
  language_model: Qwen/Qwen2.5-0.5B
  styles: {pop: 流行歌词}
  about: ，关于
  longest_copy: 5
train: {steps: 2000, batch_tokens: 448, learning_rate: 3.0e-4, warmup_steps: 20, adam_beta2: 0.98, evaluations: 2}
