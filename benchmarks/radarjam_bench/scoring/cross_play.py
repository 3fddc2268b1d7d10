"""A tournament: every radar against every jammer, with intervals and a heat map."""

from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from radarjam_bench.scoring.games import find_game, scenario_settings, views_of
from radarjam_bench.scoring.records.digests import digest, readable
from radarjam_bench.scoring.records.formats import Match
from radarjam_bench.scoring.reports.tournaments import CrossPlay
from radarjam_bench.scoring.running.agent_spec import AgentSpec, find_agents
from radarjam_bench.scoring.running.behaviour import survey
from radarjam_bench.scoring.running.match import MatchJob, MatchRules
from radarjam_bench.scoring.running.schedule import Schedule, complete
from radarjam_envs.core.game import Game

__all__ = ["CrossPlay", "tournament"]

_DUELLISTS = "scripted", "uniform", "equilibrium", "exp3", "regret-matching"
_SCRIPTS = "random", "stay", "sweep", "ring"


class Defaults(NamedTuple):
    """A game's tournament, where the user says no more."""

    radars: tuple[str, ...] = ("random",)
    jammers: tuple[str, ...] = ("random",)
    episodes: int = 10
    hides: bool = False


DEFAULTS = {
    "duel": Defaults(_DUELLISTS, (*_DUELLISTS, "dql", "counterfactual"), episodes=3),
    "pap": Defaults(
        ("random", "fixed-guess", "max-margin", "first-order", "bayesian", "robust", "informed"),
        ("random", "best-response", "noisy-response", "shading", "deceptive"),
        hides=True,
    ),
    "channels": Defaults((*_SCRIPTS, "sense-and-avoid", "thompson"), (*_SCRIPTS, "chase")),
}
PRACTICE = 10_000


def _jobs(
    game: MatchRules,
    radars: list[AgentSpec],
    jammers: list[AgentSpec],
    seeds: list[int],
    folder: Path,
) -> list[MatchJob]:
    (found,), jobs = survey([game.as_task()]), []
    about = {"game_digest": digest(dict(game)), "game_settings": readable(game)}
    for seed, radar, jammer in product(seeds, radars, jammers):
        record = Match(
            seed=seed,
            game=game.name,
            game_behaviour=found.behaviour,
            radar=radar.name,
            radar_digest=radar.digest,
            radar_inputs=radar.inputs,
            jammer=jammer.name,
            jammer_digest=jammer.digest,
            jammer_inputs=jammer.inputs,
            **about,
        )
        own_folder = (folder / record.place()).with_suffix("").absolute()
        jobs.append(MatchJob(record, game, found, (radar, jammer), own_folder))
    return jobs


def tournament(
    game: str | type[Game] = "duel",
    radars: Any = None,
    jammers: Any = None,
    *,
    out: str | PathLike[str],
    practice: int | None = None,
    scenario: Any = None,
    **schedule: Any,
) -> CrossPlay:
    """Play a built-in game or your own, and write `cross-play` as CSV, PNG and PDF.

    Agents and `schedule` are as for `bench`. `practice` is each agent's steps before a match.
    """
    declared, plan = find_game(game), Schedule.from_keywords(schedule)
    defaults = DEFAULTS.get(declared.name, Defaults())
    rules = MatchRules.parse(
        {
            "name": declared.name,
            "views": views_of(declared),
            "settings": scenario_settings(declared, scenario),
            "practice": PRACTICE if practice is None else practice,
            "episodes": defaults.episodes,
            "hides": defaults.hides,
        }
    )
    sides = find_agents(radars or defaults.radars), find_agents(jammers or defaults.jammers)
    matches = complete(_jobs(rules, *sides, plan.each_seed(), Path(out)), Path(out), plan)
    result = CrossPlay([each.name for each in sides[0]], [each.name for each in sides[1]], matches)
    result.write(Path(out, rules.name))
    return result
