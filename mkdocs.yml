site_name: radarjam
theme: readthedocs
strict: true
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents, benchmarks]
          options:
            heading_level: 3
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - Environments:
      - environments/pulse.md
      - environments/pulse-flat.md
      - environments/round.md
      - environments/probe.md
      - environments/respond.md
      - environments/pap.md
      - environments/duel.md
  - Using it:
      - scenarios.md
      - agents.md
      - benchmark.md
      - leaderboard.md
      - multi-agent.md
      - integrations.md
  - The papers:
      - model.md
      - dql-paper.md
      - eccm-paper.md
  - Reference:
      - performance.md
      - api.md
      - architecture.md
