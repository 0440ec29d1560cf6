# The workspace's settings. `reelgate retrain --dry-run` shows all of them, with their defaults.

preset: auto # quick, paper, or auto: paper where there is a GPU
seed: 0
detectors: [icapsnet-tsf]

# Changes to each detector's preset. A list is swept and a single value is fixed, as in
#   icapsnet-tsf:
#     fusion_weight: [0.6, 0.8]
#     trunk: resnet50.a1_in1k
settings: {}

operating_point:
  false_positive_rate: # such as 5%. Without one, the threshold has the best balanced accuracy
  share_of_fakes: 1% # among your uploads, for the reports
