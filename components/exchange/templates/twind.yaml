# TwinD. Its weights are under CC BY-NC 4.0, which forbids commercial use.
hub: yermandy/TwinD
file: TwinD.safetensors
architecture: vit_pe_core_large_patch14_336
options: {dynamic_img_size: true}
prefix: backbone
head: head
size: 224
margin: 1.3
align: true
mean: 0.5
std: 0.5
output: logits
classes: [real, fake]
trained_on: FaceForensics++ and Casual Conversations v2
