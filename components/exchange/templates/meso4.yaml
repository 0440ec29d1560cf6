# MesoNet's Meso-4 (Afchar et al., 2018), converted to ONNX as it is.
size: 256
margin: 1.05 # its authors cut 2.9 times the distance from the eyes to the mouth
align: true
mean: 0
std: 1
output: probabilities
classes: [real]
trained_on: its authors' own footage
