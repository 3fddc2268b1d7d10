"""Self-play in the duel: `torch-ppo` on both sides, and its exploitability as it trains."""

import json
import sys
from copy import deepcopy
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.wrappers.vector import TransformAction
from matplotlib.figure import Figure
from pydantic import Field

import radarjam_agents
from radarjam_agents.checkpoint import Checkpoint
from radarjam_agents.duel.exploit import exploitability, trained_response
from radarjam_agents.duel.values import VIEWS
from radarjam_agents.neural.agents import TorchPPO
from radarjam_agents.neural.ppo import Collector
from radarjam_bench.output import Table, new_figure, save_with_data, with_progress
from radarjam_bench.publishing import publishing
from radarjam_envs.adaptive.observation import FIELDS
from radarjam_envs.adaptive.scenario import GivenScenario
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import JAMMER, RADAR, SIDES, Role
from radarjam_envs.core.settings import Count, Index, InputError, Settings
from radarjam_envs.core.streams import agent_seed

# Large batches and small steps, or the two sides chase each other round the equilibrium. The
# discount lets the choice of a jamming mode feel the pulses that follow it.
LEARNING: dict[str, Any] = {
    "n_envs": 2048,
    "n_steps": 4,
    "n_minibatches": 1,
    "learning_rate": 0.005,
    "gamma": 0.9,
    "gae_lambda": 0.0,
    "ent_coef": 0.15,
    "barrier_coef": 0.0,
    "vf_coef": 0.3,
    "fourier_order": 3,
    "hidden_sizes": (32,),
}
WITHOUT_MEMORY = {"sees": (FIELDS.index("mode"), FIELDS.index("jamming_mode"))}
LAST_SHARES = {"learning_rate": 0.04, "ent_coef": 0.1}
"""What these fall to, geometrically. The entropy bonus damps the chase but biases the mix."""
STRAY_MODES = 0.5
"""The share of training rounds whose jamming mode is random. Without them the jammer settles on one
mode, and neither side learns to play in the others, where the radar can then be exploited."""

_PROGRESS_FILE = "selfplay.json"


class Plan(Settings):
    """What `selfplay` takes, besides the agents' settings."""

    scenario: GivenScenario
    steps: Count
    pool: Annotated[Index, Field(le=64)]
    memory: bool
    checkpoints: Annotated[Count, Field(le=1000)]
    response_steps: Count
    seed: Index


class Point(NamedTuple):
    """Each side's exploitability after so many steps of its own."""

    steps: int
    radar: float
    jammer: float


class _Progress(Settings):
    """`selfplay.json`: what a run was asked to do, and its curve so far."""

    format: Literal[1] = 1
    options: dict[str, Any]
    curve: list[Point]


class SelfPlay(NamedTuple):
    """The curve, and uniform play's exploitability by role. Unless `exact`, points are bounds."""

    curve: list[Point]
    uniform: list[float]
    exact: bool

    def table(self) -> Table:
        """The curve as a table."""
        kind = "Exploitability" if self.exact else "A trained response's gain over the value"
        return Table(kind, Point._fields, self.curve)

    def summary(self) -> list[str]:
        """Where each side ended, beside uniform play."""
        bound = "" if self.exact else "at least "
        return [
            f"The {side} is exploitable by {bound}{last:.2f}, and uniform play by {uniform:.2f}."
            for side, last, uniform in zip(SIDES, self.curve[-1][1:], self.uniform, strict=True)
        ]

    def figure(self) -> Figure:
        """The curve, with uniform play dashed."""
        figure, (axes,) = new_figure()
        steps, *columns = zip(*self.curve, strict=True)
        for side, values, uniform in zip(SIDES, columns, self.uniform, strict=True):
            (line,) = axes.plot(steps, values, marker="o", markersize=3, label=side)
            axes.axhline(uniform, color=line.get_color(), linestyle="--", label=f"uniform {side}")
        axes.set(xlabel="pulses that each side has learned from", ylabel=self.table().title)
        axes.set_ylim(bottom=min(0, *map(min, columns)))
        axes.legend()
        return figure


def _with_stray_modes(agent: TorchPPO, actions: Array) -> Array:
    """A jammer's actions, some of them with a random jamming mode."""
    modes, random = agent.env.action_space.nvec[0], agent.random
    stray = random.random(len(actions)) < STRAY_MODES
    changed = actions.copy()
    changed[stray, 0] = random.integers(modes, size=np.count_nonzero(stray))
    return changed


class _Rival(NamedTuple):
    """An agent as the other side's opponent. It is its own factory."""

    agent: TorchPPO
    role: Role

    def __call__(self, env: Any, seed: int) -> "_Rival":
        return self

    def act_batch(self, observations: Array, starts: Array, rows: Array) -> Array:
        actions = self.agent.act_batch(observations, starts, rows)
        return _with_stray_modes(self.agent, actions) if self.role == JAMMER else actions


class _Side:
    """A learner, its past selves, and the games in which it meets those of the other side."""

    def __init__(self, role: Role, plan: Plan, settings: dict[str, Any]) -> None:
        self.role, self.plan = role, plan
        env = gym.make(VIEWS[role], scenario=plan.scenario)
        name = "torch-ppo-gru" if plan.memory else "torch-ppo"
        seeds = (agent_seed(plan.seed, role, number) for number in range(1 + plan.pool))
        agents = [radarjam_agents.make(name, env, seed, **settings) for seed in seeds]
        self.agent: TorchPPO = agents[0]
        # Momentum makes each side answer what the other did some updates ago, and overshoot.
        self.agent.optimizer.param_groups[0]["betas"] = 0.0, 0.99
        self.past: list[TorchPPO] = agents[1:]
        for place in self.past:  # Until a checkpoint fills it, a place plays as the present self.
            place.network = self.agent.network

    def sit_opposite(self, other: "_Side", updates_done: int) -> None:
        """Half of the episodes meet the other side as it is now, and half a past self of it."""
        rivals = {_Rival(agent, other.role): 1 for agent in other.past}
        rivals[_Rival(other.agent, other.role)] = max(1, len(other.past))
        # A random start keeps up its play in the modes that the present rival seldom reaches.
        game: dict[str, Any] = {"scenario": self.plan.scenario, "start_mode": "random"}
        self._envs: Any = gym.make_vec(
            VIEWS[self.role],
            self.agent.config.n_envs,
            autoreset_mode="SameStep",
            opponent=rivals,
            **game,
        )
        if self.role == JAMMER:
            self._envs = TransformAction(self._envs, partial(_with_stray_modes, self.agent))
        observations = self._envs.reset(
            seed=agent_seed(self.plan.seed, 2 + updates_done, self.role)
        )[0]
        self._collector = Collector(self.agent, observations)

    def collect(self) -> Any:
        """One rollout."""
        return self.agent.collect(self._envs, self._collector, self.agent.config.n_steps)

    def update(self, rollout: Any, progress: float) -> None:
        """Learn from it."""
        first = dict(self.agent.settings)
        now: Any = {name: first[name] * share**progress for name, share in LAST_SHARES.items()}
        self.agent.config = replace(self.agent.config, **now)
        self.agent.update(rollout, progress)

    def checkpoint(self, folder: Path, steps: int) -> Path:
        """Where the learner is saved after so many steps."""
        return folder / f"{SIDES[self.role]}-{steps}.npz"

    def join_pool(self, point: int) -> None:
        """Put the learner in the place of its oldest past self. At point 0 it is untrained."""
        if self.past and point > 0:
            self.past[point % len(self.past)].network = deepcopy(self.agent.network)

    def restore(self, folder: Path, curve: list[Point]) -> None:
        """Become the learner and the pool of the curve's last point."""
        for number, point in list(enumerate(curve))[-max(1, len(self.past)) :]:
            path = self.checkpoint(folder, point.steps)
            try:
                self.agent.restore(Checkpoint.read(path)[1])
            except InputError as error:
                raise InputError(f"cannot go on from {path}: {error}") from None
            self.join_pool(number)

    def save_and_judge(self, folder: Path, steps: int) -> float:
        """Save a checkpoint, and give its exploitability."""
        self.agent.save(path := self.checkpoint(folder, steps))
        plan = self.plan
        if not plan.memory:
            return exploitability(self.agent, self.role, plan.scenario).upper
        options = {"steps": plan.response_steps, "seed": plan.seed}
        return trained_response(path, self.role, plan.scenario, 20, **options).gain


def _curve_so_far(folder: Path, options: dict[str, Any], resume: bool) -> list[Point]:
    """The points of the run that `folder` holds, if the caller may go on with it."""
    path = folder / _PROGRESS_FILE
    if not path.exists():
        if any(any(folder.glob(f"{side}*.npz")) for side in SIDES):
            raise InputError(f"{folder} already holds checkpoints: choose another folder")
        return []
    if not resume:
        raise InputError(
            f"{folder} already holds checkpoints: go on from them with --resume (resume=True), "
            "or choose another folder"
        )
    try:
        saved = _Progress.parse(json.loads(path.read_bytes()))
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from None
    if changed := [name for name, value in options.items() if saved.options.get(name) != value]:
        raise InputError(
            f"the run in {folder} had another {' and '.join(changed)}: "
            "resume it with the same options, or choose another folder"
        )
    return saved.curve


def _record(result: SelfPlay, folder: Path, options: dict[str, Any]) -> None:
    with publishing(folder, "selfplay") as draft:
        progress = _Progress(options=options, curve=result.curve)
        (draft / _PROGRESS_FILE).write_text(progress.model_dump_json(), "utf-8")
        result.table().write_csv(draft / "exploitability.csv")


def _add_point(
    result: SelfPlay, sides: list[_Side], steps: int, folder: Path, options: dict[str, Any]
) -> None:
    """Save and judge both sides, and then record that the run has come this far."""
    with publishing(folder, "selfplay") as draft:
        point = Point(steps, *(side.save_and_judge(draft, steps) for side in sides))
    for side in sides:
        side.join_pool(len(result.curve))
    result.curve.append(point)
    _record(result, folder, options)
    print(
        f"After {steps:,} pulses: radar {point.radar:.2f}, jammer {point.jammer:.2f}",
        file=sys.stderr,
    )


def selfplay(
    out: str | PathLike[str],
    scenario: Any = "uneven-duel",
    *,
    steps: int = 12_000_000,
    pool: int = 0,
    memory: bool = False,
    checkpoints: int = 16,
    response_steps: int = 300_000,
    seed: int = 0,
    resume: bool = False,
    **settings: Any,
) -> SelfPlay:
    """Train both sides for `steps` pulses each. Write their checkpoints and the curve to `out`.

    Without `memory` they see only the radar's mode and the held jamming mode, and the curve is
    exact. With it they are `torch-ppo-gru`, and each point is a `trained_response`. `pool` is how
    many of the latest checkpoints stay on as opponents. `resume` goes on from the last point
    that `out` holds. `settings` are `torch-ppo`'s.
    """
    given = scenario, steps, pool, memory, checkpoints, response_steps, seed
    plan, folder = Plan.parse(dict(zip(Plan.model_fields, given, strict=True))), Path(out)
    settings = LEARNING | ({} if plan.memory else WITHOUT_MEMORY) | settings
    uniform = [exploitability("uniform", role, plan.scenario).upper for role in (RADAR, JAMMER)]
    sides = [_Side(role, plan, settings) for role in (RADAR, JAMMER)]
    config = sides[0].agent.config
    if config.n_envs < 2:
        raise InputError("n_envs: self-play needs at least 2")
    if (updates := plan.steps // (rollout := config.n_envs * config.n_steps)) < 1:
        raise InputError(f"steps: one update takes {rollout:,}")
    options = plan.model_dump(mode="json") | sides[RADAR].agent.settings.model_dump(mode="json")
    result = SelfPlay(_curve_so_far(folder, options, resume), uniform, not plan.memory)
    if not result.curve:
        _record(result, folder, options)
        _add_point(result, sides, 0, folder, options)
    else:
        for side in sides:
            side.restore(folder, result.curve)
    start = result.curve[-1].steps // rollout
    for side in sides:
        side.sit_opposite(sides[1 - side.role], start)

    stops = {updates * number // plan.checkpoints for number in range(plan.checkpoints + 1)}
    try:
        for done in with_progress(range(start, updates), updates - start, "Updates"):
            for side, experience in [(side, side.collect()) for side in sides]:
                side.update(experience, done / updates)
            if done + 1 in stops:
                _add_point(result, sides, (done + 1) * rollout, folder, options)
        with publishing(folder, "selfplay") as draft:
            for name, side in zip(SIDES, sides, strict=True):
                side.agent.save(draft / f"{name}.npz")
    finally:
        with publishing(folder, "selfplay") as draft:
            save_with_data(draft / "exploitability", result.figure(), result.table())
    return result
