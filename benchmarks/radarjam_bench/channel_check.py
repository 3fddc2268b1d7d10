"""`radarjam scenario check` for the channel game: its seats, its value, and a picture of play."""

from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium.spaces import flatdim
from PIL import Image

from radarjam_agents.channels.one_step import solve_step
from radarjam_bench.output import Table
from radarjam_bench.publishing import publishing
from radarjam_bench.scoring.records.digests import readable
from radarjam_envs.channels.band import TRACE_LENGTH
from radarjam_envs.channels.settings import load_scenario
from radarjam_envs.core.game import Game
from radarjam_envs.core.settings import InputError


def _seats(game: Game) -> Table:
    rows = [
        (
            f"{kind}_{number}",
            flatdim(side.action_space),
            *side.observation_space.shape,
            str(readable(agent or "open")),
        )
        for kind, side in game.sides.items()
        for number, agent in enumerate(side.played_by)
    ]
    return Table("The seats", ("player", "moves", "observation size", "played by"), rows)


def check(source: str, out: Path) -> Path:
    """Validate, print the seats, and draw the first steps, with the open seats at random."""
    settings = load_scenario(source)
    side = "Radar" if None in settings.radars.seats() else "Jammer"
    try:
        if None not in settings.radars.seats() + settings.jammers.seats():
            raise InputError("played_by leaves no seat open")
        env: Any = gym.make(
            f"RadarJam/Channel{side}-v0", scenario=settings, render_mode="rgb_array"
        )
        env.reset(seed=0)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    env.action_space.seed(0)
    for _ in range(min(settings.steps, TRACE_LENGTH)):
        env.step(env.action_space.sample())
    _seats(env.game).show()
    try:
        value = solve_step(scenario=settings).value
        print(f"With best play, the radar gains {value:.4g} in step 1.")
    except InputError as reason:
        print(f"There is no value to give: {reason}.")
    name = f"{Path(source).stem}.png"
    with publishing(out, "scenario-check") as draft:
        Image.fromarray(env.render()).save(draft / name)
    return out / name
