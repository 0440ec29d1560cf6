# GenD (Yermakov et al., 2025) on CLIP.
hub: yermandy/GenD_CLIP_L_14
architecture: vit_large_patch14_clip_quickgelu_224
prefix: feature_extractor
naming: transformers-clip
head: model.linear
unit_length: true
size: 224
margin: 1.3
align: true
mean: [0.48145466, 0.4578275, 0.40821073]
std: [0.26862954, 0.26130258, 0.27577711]
output: logits
classes: [real, fake]
trained_on: FaceForensics++
