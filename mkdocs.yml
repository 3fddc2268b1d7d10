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
  - Guides:
      - tutorial.md
      - channel-recipes.md
      - your-own-radar.md
      - add-a-game.md
      - integrations.md
      - jax.md
      - multi-agent.md
      - self-play.md
      - tournaments.md
      - benchmark.md
      - experiments.md
      - your-own-data.md
  - Environments:
      - environments/conventions.md
      - environments/channels.md
      - environments/pulse.md
      - environments/pulse-flat.md
      - environments/round.md
      - environments/duel.md
      - environments/one-hot.md
      - environments/probe.md
      - environments/respond.md
      - environments/pap.md
      - scenarios.md
      - rules.md
  - Agents:
      - agents.md
      - neural-agents.md
      - neural-settings.md
      - ring-em.md
      - bots.md
      - exploitability.md
      - principal-agent.md
  - The benchmark:
      - core-suite.md
      - leaderboard.md
      - tasks.md
      - hard-tasks.md
      - channel-tasks.md
      - harness.md
      - reports.md
  - The papers:
      - model.md
      - dql-paper.md
      - eccm-paper.md
  - Reference:
      - glossary.md
      - formats.md
      - performance.md
      - api.md
      - architecture.md
