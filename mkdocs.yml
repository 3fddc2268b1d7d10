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
  - tutorial.md
  - Environments:
      - environments/pulse.md
      - environments/pulse-flat.md
      - environments/round.md
      - environments/probe.md
      - environments/respond.md
      - environments/pap.md
      - environments/duel.md
      - environments/channels.md
  - Changing the world:
      - your-own-radar.md
      - scenarios.md
      - rules.md
      - add-a-game.md
  - Training:
      - agents.md
      - neural-agents.md
      - drqn.md
      - multi-agent.md
      - self-play.md
      - channel-recipes.md
      - principal-agent.md
      - integrations.md
  - Benchmarking:
      - benchmark.md
      - experiments.md
      - reports.md
      - hard-tasks.md
      - ring-em.md
      - bots.md
      - channel-tasks.md
      - leaderboard.md
  - The papers:
      - model.md
      - dql-paper.md
      - eccm-paper.md
  - Reference:
      - glossary.md
      - performance.md
      - api.md
      - architecture.md
