"""Self-play in the duel: `torch-ppo` on both sides, and its exploitability as it trains."""

from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.wrappers.vector import TransformAction
from matplotlib.figure import Figure
from pydantic import Field

import radarjam_agents
from radarjam_agents.duel.exploit import exploitability, trained_response
from radarjam_agents.duel.values import VIEWS
from radarjam_agents.neural.agents import TorchPPO
from radarjam_agents.neural.ppo import Collector
from radarjam_bench.output import Table, new_figure, save_figure, with_progress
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

    def sit_opposite(self, other: "_Side") -> None:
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
        observations = self._envs.reset(seed=agent_seed(self.plan.seed, 2, self.role))[0]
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

    def keep(self, number: int, path: Path) -> float:
        """Save a checkpoint, put it in the place of the oldest past self, and judge it."""
        self.agent.save(path)
        if self.past:
            weights = self.agent.network.state_dict()
            self.past[number % len(self.past)].network.load_state_dict(weights)
        plan = self.plan
        if not plan.memory:
            return exploitability(self.agent, self.role, plan.scenario).upper
        options = {"steps": plan.response_steps, "seed": plan.seed}
        return trained_response(path, self.role, plan.scenario, 20, **options).gain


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
    **settings: Any,
) -> SelfPlay:
    """Train both sides for `steps` pulses each. Write their checkpoints and the curve to `out`.

    Without `memory` they see only the radar's mode and the held jamming mode, and the curve is
    exact. With it they are `torch-ppo-gru`, and each point is a `trained_response`. `pool` is how
    many of the latest checkpoints stay on as opponents. `settings` are `torch-ppo`'s.
    """
    given = scenario, steps, pool, memory, checkpoints, response_steps, seed
    plan, folder = Plan.parse(dict(zip(Plan.model_fields, given, strict=True))), Path(out)
    if any(any(folder.glob(f"{side}*.npz")) for side in SIDES):
        raise InputError(f"{folder} already holds checkpoints: choose another folder")
    settings = LEARNING | ({} if plan.memory else WITHOUT_MEMORY) | settings
    uniform = [exploitability("uniform", role, plan.scenario).upper for role in (RADAR, JAMMER)]
    sides = [_Side(role, plan, settings) for role in (RADAR, JAMMER)]
    config = sides[0].agent.config
    if config.n_envs < 2:
        raise InputError("n_envs: self-play needs at least 2")
    if (updates := plan.steps // (rollout := config.n_envs * config.n_steps)) < 1:
        raise InputError(f"steps: one update takes {rollout:,}")
    for side in sides:
        side.sit_opposite(sides[1 - side.role])

    stops = {updates * number // plan.checkpoints for number in range(plan.checkpoints + 1)}
    result = SelfPlay([], uniform, not plan.memory)
    for done in with_progress(range(updates + 1), updates + 1, "Updates"):
        if done in stops:
            paths = [folder / f"{side}-{done * rollout}.npz" for side in SIDES]
            values = [side.keep(len(result.curve), paths[side.role]) for side in sides]
            result.curve.append(Point(done * rollout, *values))
        if done < updates:
            for side, experience in [(side, side.collect()) for side in sides]:
                side.update(experience, done / updates)
    for name, side in zip(SIDES, sides, strict=True):
        side.agent.save(folder / f"{name}.npz")
    save_figure(folder / "exploitability", result.figure(), result.table())
    return result
