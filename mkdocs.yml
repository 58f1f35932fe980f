# `make docs` builds this with Zensical.
site_name: normpot
docs_dir: build/manual
site_dir: build/site
use_directory_urls: false

theme:
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_options: {returns_multiple_items: false, returns_named_value: false}
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            separate_signature: true
            show_root_heading: true

nav:
  - Start:
      - Overview: README.md
      - Tutorial: docs/tutorial.md
      - Glossary: docs/glossary.md
  - How to:
      - Institutions: docs/institutions.md
      - Studies: docs/studies.md
      - Notebooks and scripts: docs/notebooks.md
      - Has it settled?: docs/budgets.md
      - Audits: docs/audit.md
      - Files for a paper: docs/paper.md
      - Designing an institution: docs/design.md
      - Learners: docs/learners.md
      - Populations: docs/populations.md
      - Plug-ins: docs/plugins.md
      - Playing and filming: docs/playing.md
      - Other libraries: docs/interop.md
  - Findings:
      - The atlas: docs/atlas.md
      - Posted rules: docs/findings.md
  - Worlds:
      - Melting Pot's dilemmas: docs/dilemmas.md
      - All 49 substrates: docs/stock.md
      - Normative Harvest: docs/harvest.md
      - Grid Trust: docs/grid_trust.md
      - Mars Colony: docs/mars_colony.md
      - Survival: docs/survival.md
      - Survival's brains: docs/brain.md
  - Reference:
      - API: docs/api.md
      - Facts and metrics: docs/traces.md
      - Statistics: docs/statistics.md
      - Competence: docs/competence.md
      - Performance: docs/performance.md
      - Installing and extending: docs/development.md
      - One run through the code: docs/one_run.md
      - Changelog: CHANGELOG.md
