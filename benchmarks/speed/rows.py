"""The table's rows. Those with a target are on the manual's page, and all are in its CSV file."""

import re
import sys
from collections.abc import Iterator
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gymnasium as gym
import numpy as np
import pettingzoo

import radarjam_agents
from benchmarks.speed import starting, stepping, training
from benchmarks.speed.stepping import cartpole, gymnasium_side
from benchmarks.speed.timing import Row, Side, Work, beside, calling
from radarjam_bench import TASKS
from radarjam_envs import Pulse, Rules
from radarjam_envs.adaptive.rules import Encounter, PulsePlan, RoundEnd, Step
from radarjam_envs.channels.envs import ChannelBatch
from radarjam_envs.core.arrays import Array
from radarjam_envs.duel.envs import DuelBatch

DOCS = Path(__file__).parents[2] / "docs"

_ENVS = 1024
_MACHINES = {"count": 1, "states": 24, "slip": 0.1, "wariness": 0.35}


def _reward(step: Step) -> float:
    return step.default - 0.01 * (step.cover < 1)


def _jsr(encounter: Encounter) -> float:
    return encounter.default * (2.0 if encounter.cover > 0.9 else 1.0)


def _next_pulse(plan: PulsePlan, random: np.random.Generator, memory: Array) -> Pulse:
    if plan.jammed:
        return plan.default._replace(carrier_mhz=random.uniform(8000, 12000))
    return plan.default


def _next_mode(end: RoundEnd, random: np.random.Generator, memory: Array) -> int:
    return end.radar_mode if random.random() < 0.1 else end.default


def _quartic(beta: float) -> float:
    return -(beta**4)


@cache
def _users_game() -> Any:
    """The class of the game that the manual's page "Add a game" defines."""
    page = (DOCS / "add-a-game.md").read_text(encoding="utf-8")
    with TemporaryDirectory() as folder:
        source = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0]
        Path(folder, "battery.py").write_text(source, encoding="utf-8")
        sys.path.append(folder)
        module = import_module("battery")
        sys.path.remove(folder)
    return module.Battery


def _on_users_game(side: Side) -> Side:
    def prepare() -> Work:
        _users_game()
        return side.prepare()

    return side._replace(name=f"a user's game: {side.name}", prepare=prepare)


def _view(name: str, size: int | None = None, note: str = "", **settings: Any) -> Side:
    return gymnasium_side(f"RadarJam/{name}-v0", size, note, **settings)


def _task_id(task: str) -> str:
    return f"RadarJamTask/{task}-v{TASKS[task].version}"


def _pettingzoo(env_id: str, form: str, note: str = "", **settings: Any) -> Side:
    def prepare() -> Work:
        env = pettingzoo.make(form.casefold(), env_id, **settings)
        return stepping.aec(env) if form == "AEC" else stepping.parallel(env)

    return Side(", ".join(filter(None, [env_id.partition("/")[2], form, note])), prepare)


def _mpe(name: str, form: str, note: str = "", **settings: Any) -> Side:
    """One of the multi-particle environments, on which multi-agent learners are usually tried."""
    side = _pettingzoo(f"mpe/{name}", form, note, **settings)

    def prepare() -> Work:
        import_module("mpe2")
        return side.prepare()

    return Side(f"mpe2's {side.name}", prepare, ("mpe2",))


def _teams(players: int, **keys: Any) -> dict[str, Any]:
    return dict.fromkeys(["radars", "jammers"], {"count": players // 2} | keys)


def _channel_batch(size: int, players: int = 6, channels: int = 8, **keys: Any) -> Side:
    """It counts players' steps."""

    def prepare() -> Work:
        games = ChannelBatch(size, channels=channels, **_teams(players, **keys))
        return stepping.batch(games, count_players=True)

    notes = "".join(f", {key}={value}" for key, value in keys.items())
    return Side(f"ChannelBatch, {size:,} × {players} players, {channels} channels{notes}", prepare)


def _learning(agent: str, steps: int) -> Side:
    def prepare() -> Work:
        learner = radarjam_agents.make(agent, gym.make("RadarJam/Pulse-v0"))
        return calling(partial(learner.learn, steps), steps)

    return Side(f"{agent}, training on Pulse-v0", prepare)


def _sb3_adapter() -> Row:
    def native() -> Work:
        from radarjam_agents.sb3 import NativeVecEnv

        return stepping.sb3_vector(NativeVecEnv("RadarJam/Pulse-v0", 64))

    def dummy() -> Work:
        from stable_baselines3.common.vec_env import DummyVecEnv

        return stepping.sb3_vector(DummyVecEnv([partial(gym.make, "CartPole-v1")] * 64))

    peer = Side("SB3's DummyVecEnv of CartPole-v1, 64 envs", dummy, ("stable_baselines3",))
    return beside(Side("NativeVecEnv of Pulse-v0, 64 envs", native), peer)


def _pulses() -> Iterator[Row]:
    yield beside(_view("Pulse"), cartpole(), 3)
    for size, target in ((1, None), (64, 12), (1024, None), (4096, 2.5), (65_536, None)):
        yield beside(_view("Pulse", size), cartpole(size), target)
    plain = _view("Pulse", _ENVS)
    machines = partial(_view, "Pulse", _ENVS, scenario="hopper", generator=_MACHINES)
    yield beside(machines("state machines"), plain, 0.7)
    yield beside(
        machines("state machines, narrow receiver", intercept={"window_mhz": 500}), plain, 0.7
    )
    yield beside(
        machines("machines of 1,000 states", generator=_MACHINES | {"states": 1000}), plain
    )
    yield beside(_view("Pulse", _ENVS, "noisy receiver", **TASKS["noisy"].settings), plain)
    rules = Rules(reward=_reward, jsr=_jsr, next_pulse=_next_pulse, next_mode=_next_mode)
    yield beside(_view("Pulse", _ENVS, "a user's four rules", rules=rules), plain, 0.5)
    yield _sb3_adapter()


def _other_views() -> Iterator[Row]:
    names = "PulseFlat", "PulseOneHot", "Round", "Probe", "Respond", "DuelRadar", "DuelRadarFlat"
    for name in (*names, "DuelJammerOneHot"):
        for size in (None, 16, _ENVS):
            yield beside(_view(name, size), cartpole(size))
    forecaster = _view("DuelRadar", _ENVS, "against match-two", opponent="match-two")
    yield beside(forecaster, cartpole(_ENVS))
    in_python = _view("DuelJammer", None, "against an agent in Python", opponent="scripted")
    yield beside(in_python, cartpole())


def _two_player_games() -> Iterator[Row]:
    for game, target in (("pap", 5), ("duel", 10)):
        yield beside(
            _pettingzoo(f"radarjam/{game}-v0", "Parallel"), _mpe("simple-v3", "Parallel"), target
        )
        yield beside(_pettingzoo(f"radarjam/{game}-v0", "AEC"), _mpe("simple-v3", "AEC"))
    yield beside(
        _pettingzoo("radarjam/duel-v0", "Parallel", "flat", flat=True),
        _mpe("simple-v3", "Parallel"),
    )
    for flat in (False, True):
        prepare = partial(lambda flat: stepping.batch(DuelBatch(_ENVS, flat=flat)), flat)
        yield beside(Side(f"DuelBatch, {_ENVS:,} games{', flat' * flat}", prepare), cartpole(_ENVS))


def _channel_game() -> Iterator[Row]:
    usual = _channel_batch(_ENVS)
    yield beside(usual, cartpole(_ENVS), 2.5)
    yield beside(_channel_batch(16), cartpole(16))
    # Ten times the players, or the channels, may cost twelve times as much.
    yield beside(_channel_batch(_ENVS, players=60), usual, 10 / 12)
    yield beside(_channel_batch(_ENVS, channels=80), usual, 1 / 12)
    yield beside(_channel_batch(_ENVS, 60, identity=False), _channel_batch(_ENVS, identity=False))
    yield beside(_channel_batch(_ENVS, flip=0.1), usual)
    for form, target in (("Parallel", 10), ("AEC", None)):
        game = _pettingzoo("radarjam/channels-v0", form, "6 players", **_teams(6))
        yield beside(game, _mpe("simple_spread-v4", form, "6 agents", N=6), target)
    for side, size, script, aim in (
        ("Radar", None, "ring", 2),
        ("Radar", _ENVS, "ring", 1.5),
        ("Jammer", _ENVS, "sweep", 1.5),
        ("Radar", _ENVS, "chase", None),
        ("Jammer", _ENVS, "sense-and-avoid", None),
    ):
        view = _view(f"Channel{side}", size, f"against {script}", opponent=script)
        yield beside(view, cartpole(size), aim)
    for task in ("radar-team", "jammer-team"):
        for rows in (12, 1200):
            yield beside(gymnasium_side(_task_id(task), rows), cartpole(rows))


def _a_users_game() -> Iterator[Row]:
    for form in ("Parallel", "AEC"):
        yield beside(
            _on_users_game(_pettingzoo("radarjam/battery-v0", form)), _mpe("simple-v3", form)
        )
    for size in (None, 16, _ENVS):
        yield beside(_on_users_game(gymnasium_side("Battery/Jammer-v0", size)), cartpole(size))
    games = Side(
        f"a user's game: its batch, {_ENVS:,} games",
        lambda: stepping.batch(_users_game().Batch(_ENVS)),
    )
    yield beside(games, cartpole(_ENVS))


def _training(jax_python: Path | None) -> Iterator[Row]:
    yield beside(_learning("dql", 50_000), cartpole(), 25)
    yield training.beside_jax(jax_python, 1.1)
    steps_by_task = {
        "paper": 65_536,
        "round": 9600,
        "pap": 16_000,
        "core-drift": 16_000,
        "core-wary": 65_536,
        "core-narrow": 65_536,
        "core-duel": 65_536,
        "evade": 48_000,
        "share-band": 48_000,
        "radar-team": 48_000,
        "jammer-team": 48_000,
    }
    for task, steps in steps_by_task.items():
        yield training.env_in_training(task, partial(gym.make, _task_id(task)), steps, 10)
    for name, steps, settings in (
        ("Probe-v0, a user's utility", 16_000, {"utility": _quartic}),
        ("DuelRadar-v0, against match-two", 65_536, {"opponent": "match-two"}),
    ):
        make = partial(gym.make, f"RadarJam/{name.partition(',')[0]}", **settings)
        yield training.env_in_training(name, make, steps, 10)


def all_rows(jax_python: Path | None = None) -> list[Row]:
    """Every row, in the table's order. `jax_python` is an interpreter that has the JAX peer."""
    return [
        *_pulses(),
        *_other_views(),
        *_two_player_games(),
        *_channel_game(),
        *_a_users_game(),
        *_training(jax_python),
        starting.first_step(1 / 3),
        starting.whole_run(limit_s=3),
        starting.smaller_budgets(limit_s=5),
    ]
