"""Every environment, option and agent, through every interface, on small and large scenarios."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import gymnasium as gym
import numpy as np

import radarjam_bench
from radarjam_agents.registry import AGENTS
from radarjam_bench import variations
from radarjam_bench.scoring.tasks import TASKS
from radarjam_bench.speed import peers, timing
from radarjam_bench.speed.targets import (
    adapter,
    duel_batch,
    game,
    learning,
    online,
    single,
    state_bytes,
    vector,
)
from radarjam_bench.speed.timing import Case, Side, Work
from radarjam_envs.adaptive.scenario import load_scenario
from radarjam_envs.duel.bots.catalogue import BOTS
from radarjam_envs.pap.moves import best_response

_LEARNERS = (
    "dql",
    "q-learning",
    "dql-paper",
    "q-learning-paper",
    "chaos-ga",
    "counterfactual",
    "n-gram",
)
_SEATS = {
    "pulses": "Pulse",
    "probe": "Probe",
    "respond": "Respond",
    "duel": "DuelRadar",
    "channels": "ChannelRadar",
}


def _calls(name: str, method: str, env_id: str, size: int = 0, **settings: Any) -> Side:
    """`reset` or `render`, on a single env or a batch, part-way through an episode."""

    def prepare() -> Work:
        env: Any = gym.make_vec(env_id, size, **settings) if size else gym.make(env_id, **settings)
        env.reset(seed=0)
        for _ in range(5):
            env.step(env.action_space.sample())
        return timing.calling(getattr(env, method), size or 1)

    return Side(f"{method} {name}", prepare)


def _environments() -> Iterator[Case]:
    paper = load_scenario("paper")
    for name in ("PulseFlat", "Round", "Respond", "DuelRadar", "DuelJammer"):
        yield Case(single(name), peers.cartpole())
    for size in (1, 16, 256):
        yield Case(vector("Pulse", size), peers.vector_cartpole(size))
    for size in (16_384, 65_536):
        yield Case(vector("Pulse", size), peers.vector_cartpole(size))
    yield Case(vector("Pulse", 65_536), peers.memory_copy(65_536, state_bytes() + 96 + 40 + 24 + 8))
    for name in ("PulseFlat", "Round", "Probe", "Respond"):
        yield Case(vector(name, 1024), peers.vector_cartpole(1024))
    yield Case(vector("DuelRadar", 16), peers.vector_cartpole(16))
    yield Case(vector("Probe", 1024, ", 64 channels", channels=64), vector("Probe", 1024))
    for note, scenario in (
        ("tiny", variations.tiny(paper)),
        ("large", variations.enlarged(paper, 10)),
    ):
        yield Case(single("Pulse", f", {note}", scenario=scenario), peers.cartpole())
        yield Case(
            vector("Pulse", 1024, f", {note}", scenario=scenario), peers.vector_cartpole(1024)
        )
        for agent in ("dql", "q-learning", "counterfactual"):
            yield Case(learning(agent, f", {note}", 10_000, scenario=scenario), peers.cartpole())
    options: dict[str, dict[str, Any]] = {
        "effectiveness": {"reward": "effectiveness"},
        "shift": {"shift": {"round": 10}},
        "random phase": {"random_phase": True, "start_mode": "random"},
        "same-step autoreset": {"autoreset_mode": "SameStep"},
    }
    for note, settings in options.items():
        yield Case(vector("Pulse", 1024, f", {note}", **settings), vector("Pulse", 1024))
    yield Case(adapter("Probe", 64), peers.dummy_cartpole(64))
    for name in ("pap", "duel"):
        yield Case(game(name, "aec"), peers.mpe("aec"))
    for size in (64, 4096):
        yield Case(duel_batch(size), vector("Pulse", size))


def _resets_and_frames() -> Iterator[Case]:
    for name in ("Pulse", "Probe"):
        env_id = f"RadarJam/{name}-v0"
        yield Case(_calls(name, "reset", env_id), _calls("CartPole", "reset", "CartPole-v1"))
        batches = (
            _calls(f"{a}, 1,024", "reset", b, 1024)
            for a, b in ((name, env_id), ("CartPole", "CartPole-v1"))
        )
        yield Case(next(batches), next(batches))
        frame = _calls("CartPole", "render", "CartPole-v1", render_mode="rgb_array")
        for mode in ("rgb_array", "ansi"):
            yield Case(_calls(f"{name}, {mode}", "render", env_id, render_mode=mode), frame)


def _agents() -> Iterator[Case]:
    for agent in _LEARNERS[1:]:
        yield Case(learning(agent), peers.cartpole())
    for task in ("wary", "narrow-receiver"):
        yield Case(learning("planner", f", {task}", 3200, **TASKS[task].settings), peers.cartpole())
    for agent, entry in AGENTS.items():
        if agent in BOTS and agent != "match-two":  # As agents, the bots share all their code.
            continue
        seat = {"dqn": "PulseFlat", "sac": "Probe"}.get(agent) or _SEATS.get(entry.plays, "Pulse")
        extra = {"sb3": "stable_baselines3", "neural": "torch"}.get(entry.target.partition(".")[0])
        needs = extra if extra and not find_spec(extra) else ""
        task = {"machines": "wary", "channels": "share-band"}.get(entry.plays)
        settings = TASKS[task].env_settings() if task else {}
        yield Case(online(agent, seat, 50, **settings)._replace(missing=needs), peers.cartpole())


def _tool(name: str, rounds: int) -> Side:
    """One of the Afriat tools, or the detector, on so many rounds of best responses."""

    def prepare() -> Work:
        from radarjam_agents import afriat, detector

        probes = np.random.default_rng(0).uniform(0, 0.5, (rounds, 4))
        answers = best_response(probes, [0.2, 0.4, 0.6, 0.8])
        tool: Callable[..., Any] = getattr(afriat, name, partial(detector.detect, noise=0.02))
        return timing.calling(partial(tool, probes, answers))

    return Side(f"{name}, {rounds:,} rounds", prepare)


def _report() -> Work:
    def write() -> None:
        with tempfile.TemporaryDirectory() as folder:
            radarjam_bench.report(None, folder)

    return timing.calling(write)


def survey_cases() -> Iterator[Case]:
    """The rows of `--all`, beyond the targets."""
    yield from _environments()
    yield from _resets_and_frames()
    yield from _agents()
    for name in ("max_margin", "bounds", "detect"):
        yield Case(_tool(name, 2000), _tool(name, 50))
    python = peers.process("python -c pass", "-c", "pass")
    yield Case(peers.process("radarjam --help", "-m", "radarjam_bench", "--help"), python)
    yield Case(Side("report on the shipped baselines", _report), python)
