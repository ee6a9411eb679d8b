site_name: ci_accessor
site_description: Confidence intervals for pandas and polars

theme:
  name: material
  font: false
  features: [navigation.footer]

nav:
  - Start: index.md
  - What an interval means: meaning.md
  - Describing groups: groups.md
  - Experiments: experiments.md
  - Models: models.md
  - Surveys: surveys.md
  - Time series: time-series.md
  - Tables and plots for reports: reports.md
  - Which method, and how far to trust it: methods.md
  - Results and rules for data: results.md
  - Dask and Spark: scale.md
  - Performance: performance.md
  - From SciPy, statsmodels and R: equivalents.md
  - API reference: api.md
  - Architecture: architecture.md

validation:
  omitted_files: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            # The accessor's class describes the arguments that its methods share.
            docstring_options: {warn_unknown_params: false}
            filters: ["!^_", "^__getitem__$"]
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
