# The workspace's settings. `reelgate retrain --dry-run` shows all of them, with their defaults.

preset: auto # quick, paper, or auto: paper where there is a GPU
seed: 0
detectors: [lora-tsf]

# Changes to each detector's preset. A list is swept and a single value is fixed, as in
#   lora-tsf:
#     fusion_weight: [0.6, 0.8]
#     spatial_interval: 5
settings: {}

operating_point:
  false_positive_rate: 10% # of real videos. If it is empty, the threshold has the best balanced accuracy
  share_of_fakes: 1% # among your uploads, for the reports
