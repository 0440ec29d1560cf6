# GenD (Yermakov et al., 2025) on DINOv3.
hub: yermandy/GenD_DINOv3_L
architecture: vit_large_patch16_dinov3_qkvb
options: {global_pool: token}
prefix: feature_extractor.backbone
naming: transformers-dinov3
head: model.linear
unit_length: true
size: 224
margin: 1.3
align: true
mean: [0.485, 0.456, 0.406]
std: [0.229, 0.224, 0.225]
output: logits
classes: [real, fake]
trained_on: FaceForensics++
