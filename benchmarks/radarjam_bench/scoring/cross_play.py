"""A tournament: every radar against every jammer, with intervals and a heat map."""

from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

from radarjam_bench.scoring.records.digests import digest, readable
from radarjam_bench.scoring.records.formats import Match
from radarjam_bench.scoring.reports.tournaments import CrossPlay
from radarjam_bench.scoring.running.agent_spec import AgentSpec, find_agents
from radarjam_bench.scoring.running.behaviour import survey
from radarjam_bench.scoring.running.match import Game, MatchJob
from radarjam_bench.scoring.running.schedule import Schedule, complete
from radarjam_envs.adaptive.scenario import load_scenario
from radarjam_envs.core.settings import InputError, look_up

__all__ = ["GAMES", "CrossPlay", "tournament"]

_DUELLISTS = "scripted", "uniform", "equilibrium", "exp3", "regret-matching"

GAMES = {
    "duel": (
        Game(
            name="duel",
            views=("RadarJam/DuelRadar-v0", "RadarJam/DuelJammer-v0"),
            practice=10_000,
            episodes=3,
        ),
        _DUELLISTS,
        (*_DUELLISTS, "dql", "counterfactual"),
    ),
    "pap": (
        Game(
            name="pap",
            views=("RadarJam/Probe-v0", "RadarJam/Respond-v0"),
            practice=10_000,
            episodes=10,
            hides=True,
        ),
        ("random", "fixed-guess", "max-margin", "first-order", "bayesian", "robust", "informed"),
        ("random", "best-response", "noisy-response", "shading", "deceptive"),
    ),
}
"""Each game's rules, and its default radars and jammers."""


def _jobs(
    game: Game, radars: list[AgentSpec], jammers: list[AgentSpec], seeds: list[int], folder: Path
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
    game: str = "duel",
    radars: Any = None,
    jammers: Any = None,
    *,
    out: str | PathLike[str],
    practice: int | None = None,
    scenario: str | PathLike[str] | None = None,
    **schedule: Any,
) -> CrossPlay:
    """Play "duel" or "pap", and write `cross-play` as CSV, PNG and PDF.

    Agents and `schedule` are as for `bench`. `practice` is each agent's steps before a match.
    """
    rules, default_radars, default_jammers = look_up("game", game, GAMES)
    changes: dict[str, Any] = {} if practice is None else {"practice": practice}
    if scenario is not None:
        if rules.name != "duel":
            raise InputError("only the duel takes a scenario")
        changes["settings"] = {"scenario": load_scenario(scenario).model_dump(mode="json")}
    rules, plan = Game.parse(dict(rules) | changes), Schedule.from_keywords(schedule)
    sides = find_agents(radars or default_radars), find_agents(jammers or default_jammers)
    matches = complete(_jobs(rules, *sides, plan.each_seed(), Path(out)), Path(out), plan)
    result = CrossPlay([each.name for each in sides[0]], [each.name for each in sides[1]], matches)
    result.write(Path(out, rules.name))
    return result
