# The Great Expectations suite of the data audit, which `reelgate retrain` and `reelgate data validate` run.
#
# Add any expectation, with its usual type and kwargs, and say under `meta` what happens when it fails:
#   warn        report it, and go on
#   set_aside   do not train on the videos that fail. Validation and test videos stay
#   stop        stop the run before anything is trained
#
# Columns:
#   of each sampled frame   face_size, sharpness, brightness
#   of each video           face_found, broken_flow, codec, width, height, frames, seconds, frame_rate, bit_rate,
#                           id, dataset, path, label, role, method, group, split, and your manifests' extra columns
#
# A $PARAMETER is the setting of that name under `audit` in params.yaml.
name: audit
meta: {format: 1}
expectations:
  - type: expect_column_values_to_be_between
    kwargs: {column: face_found, min_value: 0.01}
    description: no face was found
    meta: {action: set_aside, name: no-face}

  - type: expect_column_values_to_be_between
    kwargs: {column: face_size, min_value: {$PARAMETER: min_face_size}}
    description: the face is under $min_face_size pixels
    meta: {action: set_aside, name: small-face}

  - type: expect_column_values_to_be_between
    kwargs: {column: brightness, min_value: {$PARAMETER: min_brightness}, max_value: {$PARAMETER: max_brightness}}
    description: the face is too dark or too bright
    meta: {action: set_aside, name: exposure}

  - type: expect_column_values_to_be_between
    kwargs: {column: sharpness, min_value: {$PARAMETER: min_sharpness}}
    description: the face is too blurred
    meta: {action: set_aside, name: blurred}

  - type: expect_column_values_to_be_between
    kwargs: {column: broken_flow, max_value: 0}
    description: its optical flow is not finite
    meta: {action: set_aside, name: flow}

  # - type: expect_column_values_to_be_in_set
  #   kwargs: {column: licence, value_set: [cc-by, own]}
  #   meta: {action: stop}
