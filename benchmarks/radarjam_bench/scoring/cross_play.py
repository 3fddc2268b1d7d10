"""A tournament: every radar against every jammer, with intervals and a heat map."""

from collections.abc import Iterator
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from radarjam_bench.scoring.games import find_game, scenario_settings, views_of
from radarjam_bench.scoring.records.digests import digest, readable
from radarjam_bench.scoring.records.formats import Match
from radarjam_bench.scoring.reports.tournaments import CrossPlay
from radarjam_bench.scoring.running.agent_spec import AgentSpec, GivenAgents, find_agents
from radarjam_bench.scoring.running.behaviour import survey
from radarjam_bench.scoring.running.match import MatchJob, MatchRules
from radarjam_bench.scoring.running.schedule import Schedule, run_jobs
from radarjam_envs.core.game import Game

__all__ = ["CrossPlay", "tournament"]

_DUELLISTS = "scripted", "uniform", "equilibrium", "exp3", "regret-matching"
_SCRIPTS = "random", "stay", "sweep", "ring"


class _Defaults(NamedTuple):
    """A game's tournament, where the user says no more."""

    radars: tuple[str, ...] = ("random",)
    jammers: tuple[str, ...] = ("random",)
    episodes: int = 10
    hides: bool = False


_DEFAULTS = {
    "duel": _Defaults(_DUELLISTS, (*_DUELLISTS, "dql", "counterfactual"), episodes=3),
    "pap": _Defaults(
        ("random", "fixed-guess", "max-margin", "first-order", "bayesian", "robust", "informed"),
        ("random", "best-response", "noisy-response", "shading", "deceptive"),
        hides=True,
    ),
    "channels": _Defaults((*_SCRIPTS, "sense-and-avoid", "thompson"), (*_SCRIPTS, "chase")),
}
_PRACTICE_STEPS = 10_000


def _jobs(
    game: MatchRules,
    radars: list[AgentSpec],
    jammers: list[AgentSpec],
    seeds: list[int],
    folder: Path,
) -> Iterator[MatchJob]:
    (surveyed,) = survey([game.as_task()])
    game_digest = digest(dict(game))
    for seed, radar, jammer in product(seeds, radars, jammers):
        record = Match(
            seed=seed,
            game=game.name,
            game_digest=game_digest,
            game_settings=readable(game),
            game_behaviour=surveyed.behaviour,
            radar=radar.name,
            radar_digest=radar.digest,
            radar_inputs=radar.inputs,
            jammer=jammer.name,
            jammer_digest=jammer.digest,
            jammer_inputs=jammer.inputs,
        )
        yield MatchJob(record, game, surveyed, (radar, jammer), record.agent_folder(folder))


def tournament(
    game: str | type[Game] = "duel",
    radars: GivenAgents | None = None,
    jammers: GivenAgents | None = None,
    *,
    out: str | PathLike[str],
    practice: int | None = None,
    scenario: object = None,
    **schedule: Any,
) -> CrossPlay:
    """Play a built-in game or your own, and write `cross-play` as CSV, PNG and PDF.

    Agents and `schedule` are as for `bench`. `practice` is each agent's steps before a match.
    """
    declared = find_game(game)
    plan = Schedule.from_keywords(schedule)
    defaults = _DEFAULTS.get(declared.name, _Defaults())
    rules = MatchRules.parse(
        {
            "name": declared.name,
            "views": views_of(declared),
            "settings": scenario_settings(declared, scenario),
            "practice": _PRACTICE_STEPS if practice is None else practice,
            "episodes": defaults.episodes,
            "hides": defaults.hides,
        }
    )
    sides = find_agents(radars or defaults.radars), find_agents(jammers or defaults.jammers)
    jobs = list(_jobs(rules, *sides, plan.each_seed(), Path(out)))
    matches = run_jobs(jobs, Path(out), plan)
    result = CrossPlay([each.name for each in sides[0]], [each.name for each in sides[1]], matches)
    result.write(Path(out, rules.name))
    return result
