# GenD (Yermakov et al., 2025) on Perception Encoder.
hub: yermandy/GenD_PE_L
architecture: vit_pe_core_large_patch14_336
options: {dynamic_img_size: true}
prefix: feature_extractor.backbone
head: model.linear
unit_length: true
size: 224
margin: 1.3
align: true
mean: 0.5
std: 0.5
output: logits
classes: [real, fake]
trained_on: FaceForensics++
