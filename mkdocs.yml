site_name: bayes_lda
theme:
  name: readthedocs
validation:
  anchors: warn
  unrecognized_links: warn
  omitted_files: warn
markdown_extensions:
  - tables
  - fenced_code
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            merge_init_into_class: true
            heading_level: 3
            members_order: source
            filters: ["!^_", "!^(hold|fit_|kind)$"]
nav:
  - Getting started: index.md
  - Tables: tables.md
  - Which model?: models.md
  - The model: model.md
  - The samplers: samplers.md
  - Reading the bands: bands.md
  - Decisions on imbalanced data: decisions.md
  - Cross-validation, groups and panels: scores.md
  - Questions about one row: one-row.md
  - Judging and explaining a fit: interpretation.md
  - Diagnostics and warnings: diagnostics.md
  - Priors and your own model: priors.md
  - Coming from scikit-learn or MASS: migrating.md
  - Performance: performance.md
  - Validation: validation.md
  - Limits and the file format: limits.md
  - API: api.md
  - Map of the code: code-map.md
  - Changelog: changelog.md
