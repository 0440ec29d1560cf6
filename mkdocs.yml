site_name: reelgate
site_description: Retrain, gate and serve deepfake video detectors
use_directory_urls: false # so that the built pages also open from a folder
exclude_docs: "*.py"
hooks: [docs/reference.py]
validation: { omitted_files: warn, anchors: warn, unrecognized_links: warn }
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
extra_css: [tables.css]
markdown_extensions: [tables, pymdownx.superfences, { toc: { permalink: true } }]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            inherited_members: true
            members_order: source
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            show_labels: false
            show_signature_annotations: true
            separate_signature: true
            filters: ["!^_"]
nav:
  - Overview: index.md
  - tutorial.md
  - How to:
      - data.md
      - audit.md
      - training.md
      - own-models.md
      - releases.md
      - serving.md
      - console.md
      - schedules.md
      - takedowns.md
      - backup.md
      - operations.md
      - python-api.md
      - tracking.md
      - studies.md
      - adding-a-detector.md
      - plugins.md
  - Background:
      - detectors.md
      - lora-tsf.md
      - icapsnet-tsf.md
      - twins.md
      - segments.md
      - results.md
      - performance.md
      - architecture.md
  - Reference:
      - Commands: reference/commands.md
      - Settings: reference/settings.md
      - Python: reference/python.md
      - layouts.md
      - importing.md
      - videos.md
      - licences.md
