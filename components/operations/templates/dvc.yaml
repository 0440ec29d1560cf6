# The pipeline. `reelgate retrain` runs it under Prefect; `dvc repro` gives the same files.
#
# `plan` turns the settings and the versions of reelgate's caches into one small file for each later stage, so a change
# reruns only the stages that it affects. The manifest names each video by its content, and stands for the videos here.
stages:
  plan:
    desc: Resolve the settings
    cmd: python -m reelgate.flows.stages plan
    deps:
      - params.yaml
      - expectations.yaml
      - .reelgate/code/components
      - .reelgate/code/flows
    outs:
      - pipeline/plan:
          cache: false
  extract:
    desc: Find faces, crop them and compute optical flow
    cmd: python -m reelgate.flows.stages extract
    deps:
      - pipeline/plan/extract.json
      - data/manifest.csv
    outs:
      - pipeline/measures
  validate:
    desc: Audit the frames, the videos and the split
    cmd: python -m reelgate.flows.stages validate
    deps:
      - pipeline/plan/validate.json
      - data/manifest.csv
      - pipeline/measures
    outs:
      - pipeline/audit
      - reports/training-data:
          cache: false
  sweep:
    desc: Train the streams
    cmd: python -m reelgate.flows.stages sweep
    deps:
      - pipeline/plan/sweep.json
      - pipeline/audit/fit.csv
    outs:
      - pipeline/sweep
  select:
    desc: Choose and calibrate the best combination
    cmd: python -m reelgate.flows.stages select
    deps:
      - pipeline/plan/select.json
      - pipeline/audit/fit.csv
      - pipeline/sweep
    outs:
      - pipeline/model
      - pipeline/ranking.json
  evaluate:
    desc: Score the test split
    cmd: python -m reelgate.flows.stages evaluate
    deps:
      - pipeline/plan/evaluate.json
      - pipeline/audit/test.csv
      - pipeline/audit/findings.json
      - pipeline/model
    outs:
      - pipeline/scores.csv
    metrics:
      - pipeline/metrics.json
  report:
    desc: Write the report
    cmd: python -m reelgate.flows.stages report
    deps:
      - pipeline/plan/report.json
      - pipeline/audit/findings.json
      - pipeline/sweep/trials.json
      - pipeline/ranking.json
      - pipeline/scores.csv
      - pipeline/metrics.json
    outs:
      - pipeline/report.html
