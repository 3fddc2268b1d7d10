"""The rows that have a target, and the subjects that the full table shares with them."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
import pettingzoo

import radarjam_agents
from radarjam_agents.training import TrainingLoop
from radarjam_bench.scoring.tasks import TASKS
from radarjam_bench.speed import peers, timing
from radarjam_bench.speed.timing import Case, Side, Work

NOISY = TASKS["noisy"].settings


def _id(name: str) -> str:
    return f"RadarJam/{name}-v0"


def single(name: str, note: str = "", **settings: Any) -> Side:
    """`gym.make(...).step`."""
    return Side(f"gym.make {name}{note}", lambda: timing.stepping(gym.make(_id(name), **settings)))


def vector(name: str, size: int, note: str = "", **settings: Any) -> Side:
    """`gym.make_vec(...).step`."""
    return Side(
        f"make_vec {name}, {size:,}{note}",
        lambda: timing.vector_stepping(gym.make_vec(_id(name), size, **settings)),
    )


def adapter(name: str, size: int) -> Side:
    """`NativeVecEnv.step`."""

    def prepare() -> Work:
        from radarjam_agents.sb3 import NativeVecEnv

        return timing.vector_stepping(NativeVecEnv(_id(name), size))

    return Side(f"NativeVecEnv {name}, {size}", prepare)


def game(name: str, form: str) -> Side:
    """A PettingZoo environment's step."""
    step = timing.aec_stepping if form == "aec" else timing.parallel_stepping
    return Side(f"{name}, {form}", lambda: step(pettingzoo.make(form, f"radarjam/{name}-v0")))


def duel_batch(size: int) -> Side:
    """`DuelBatch.step`."""

    def prepare() -> Work:
        from radarjam_envs.duel.envs import DuelBatch

        games = DuelBatch(size)
        games.action_space.seed(0)
        actions = [{name: games.action_space.sample() for name in games.agents} for _ in range(17)]
        games.reset(seed=0)

        def work() -> float:
            seen = [games.step(action)[0]["jammer_0"][:8].copy() for action in actions]
            timing.require_progress(*seen[-2:])
            return len(actions) * size

        return work

    return Side(f"DuelBatch, {size:,}", prepare)


def learning(agent: str, note: str = "", steps: int = 50_000, **settings: Any) -> Side:
    """`learn`, in pulses."""

    def prepare() -> Work:
        learner = radarjam_agents.make(agent, gym.make(_id("Pulse"), **settings))
        return timing.calling(lambda: learner.learn(steps), steps)

    return Side(f"{agent}.learn{note}", prepare)


def online(agent: str, name: str, steps: int = 200, **settings: Any) -> Side:
    """`act`, `step` and `observe`."""

    def prepare() -> Work:
        env = gym.make(_id(name), **settings)
        player, loop = radarjam_agents.make(agent, env), TrainingLoop(env, 0)
        return timing.calling(lambda: loop.run(player, steps), steps)

    return Side(f"{agent} act/observe, {name}", prepare)


def _max_margin_episodes(rounds: int) -> Side:
    def prepare() -> Work:
        work = online("max-margin", "Probe", rounds, rounds=rounds).prepare()
        return timing.calling(work)

    return Side(f"max-margin, episodes of {rounds} rounds", prepare)


_FIRST_STEP = (
    "import gymnasium as gym; env = gym.make('radarjam_envs:RadarJam/Pulse-v0'); "
    "env.reset(seed=0); env.step([0, 0, 0])"
)


def target_cases() -> Iterator[Case]:
    """What the project promises."""
    yield Case(single("Pulse"), peers.cartpole(), 3)
    for size, target in ((64, 5.0), (1024, 3.0), (4096, 2.5)):
        yield Case(vector("Pulse", size), peers.vector_cartpole(size), target)
    yield Case(learning("dql"), peers.cartpole(), 25)
    imports = peers.process("import gymnasium, numba", "-c", "import gymnasium, numba")
    yield Case(peers.process("warm start to first step", "-c", _FIRST_STEP), imports, 1 / 3)
    yield Case(vector("Pulse", 1024, ", noisy", **NOISY), vector("Pulse", 1024), 0.5)
    yield Case(vector("Pulse", 1024, ", generated", generator={}), vector("Pulse", 1024), 0.5)
    yield Case(adapter("Pulse", 64), peers.dummy_cartpole(64), 10)
    yield Case(single("Probe"), peers.cartpole(), 1)
    yield Case(game("pap", "parallel"), peers.mpe("parallel"), 5)
    yield Case(_max_margin_episodes(500), _max_margin_episodes(50), 1 / 30)
    yield Case(game("duel", "parallel"), peers.mpe("parallel"), 10)
    yield Case(duel_batch(1024), vector("Pulse", 1024), 0.5)


def state_bytes(**settings: Any) -> int:
    """How much state each further env of `Pulse-v0` adds."""
    env: Any = gym.make(_id("Pulse"), **settings)
    return sum(part.nbytes for part in env.game.sim if isinstance(part, np.ndarray))
