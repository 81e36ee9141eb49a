site_name: seatrial
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
validation:
  omitted_files: warn
  anchors: warn
extra_css: [tables.css]
markdown_extensions: [tables, pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            separate_signature: true
            show_root_heading: true
            show_source: false
            show_bases: false
nav:
  - index.md
  - Tutorials:
      - A credit model: tutorial-credit.md
      - A sweep of rules: tutorial-sweep.md
      - A benchmark: tutorial-benchmark.md
  - Trials:
      - models.md
      - committee.md
      - Leaks and changes: leaks.md
      - Monitoring: monitoring.md
      - strategies.md
      - causality.md
      - conformance.md
      - benchmarks.md
  - Toolkits:
      - testsuite.md
      - explanations.md
      - shap.md
      - interpretation.md
      - walkforward.md
      - evaluators.md
      - gallery.md
  - Every subject:
      - verdicts.md
      - checks.md
      - files.md
      - time.md
      - registry.md
      - ci.md
      - scale.md
      - limits.md
  - Reference:
      - reference.md
      - api.md
      - performance.md
      - architecture.md
