# `make docs` gathers the pages with manual/site.py, and builds them with Zensical.
site_name: schedlab
site_description: Train cluster schedulers by reinforcement learning, and see honestly whether they beat the heuristics.
docs_dir: build/pages
site_dir: build/site

# The site opens from its files and fetches nothing, so it has no remote fonts or scripts.
plugins: [search, offline]
extra:
  polyfills: [assets/iframe-worker.js]
extra_css: [assets/site.css]
theme:
  font: false
  features: [content.code.copy, navigation.footer, navigation.top, search.highlight, toc.follow]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: { icon: lucide/sun, name: Switch to dark mode }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: { icon: lucide/moon, name: Switch to light mode }

# Only what GitHub reads alike.
markdown_extensions:
  - tables
  - pymdownx.highlight: { line_spans: __span, pygments_lang_class: true }
  - pymdownx.superfences
  - toc: { permalink: true }

nav:
  - Home: README.md
  - Tutorials:
      - docs/tutorials/first-agent.md
      - docs/tutorials/slurm-log.md
      - docs/tutorials/your-simulator.md
  - Worlds:
      - docs/worlds/batch.md
      - docs/worlds/nodes.md
      - docs/worlds/dag.md
      - docs/worlds/gpu.md
      - docs/worlds/edge.md
      - docs/worlds/federation.md
      - docs/worlds/pods.md
  - Papers' agents:
      - docs/agents/decima.md
      - docs/agents/dl2.md
      - docs/agents/kais.md
      - docs/agents/rlsk.md
  - How to:
      - Bring data:
          - docs/how-to/own-log.md
          - docs/how-to/several-traces.md
      - Train and judge:
          - docs/how-to/train.md
          - docs/how-to/compare.md
          - docs/how-to/sweep.md
          - docs/how-to/tensorboard.md
          - docs/how-to/explain.md
          - docs/how-to/scale.md
      - Do research:
          - docs/how-to/gymnasium.md
          - docs/how-to/own-code.md
          - docs/how-to/extend.md
          - docs/how-to/write-a-paper.md
          - docs/how-to/own-world.md
      - Deploy:
          - docs/how-to/deploy.md
          - docs/how-to/other-simulators.md
          - docs/how-to/serve-slurm.md
          - docs/how-to/serve-kubernetes.md
  - docs/results.md
  - Reference:
      - docs/reference/commands.md
      - docs/reference/api.md
      - docs/reference/features.md
      - docs/reference/measures.md
      - docs/reference/baselines.md
      - docs/reference/learners.md
      - docs/reference/formats.md
      - docs/reference/generators.md
      - docs/reference/public-traces.md
      - docs/reference/mechanisms.md
      - docs/reference/observers.md
  - docs/glossary.md
  - Development:
      - CHANGELOG.md
      - CONTRIBUTING.md
      - docs/architecture.md
