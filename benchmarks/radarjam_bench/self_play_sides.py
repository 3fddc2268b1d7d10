"""One side of a self-play run: its learner, its past selves, and how exploitable it is."""

from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.wrappers.vector import TransformAction
from pydantic import Field

import radarjam_agents
from radarjam_agents.checkpoint import Checkpoint
from radarjam_agents.duel.exploit import batch_returns, exploitability, trained_response
from radarjam_agents.neural.agents import TorchPPO
from radarjam_agents.neural.ppo import Collector, Rollout
from radarjam_envs.adaptive.observation import FIELDS
from radarjam_envs.core.adapters.teams import TeamVectorEnv
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.game import JAMMER, SIDES, Role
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
"""The share of its first value that each falls to. Entropy damps the chase but biases the mix."""
STRAY_MODES = 0.5
"""The share of training rounds whose jamming mode is random. Without them the jammer settles on one
mode, and neither side learns to play in the others, where the radar can then be exploited."""
_JUDGED_ROWS = 1200


class SelfPlayOptions(Settings):
    """What `selfplay` takes, besides the agents' settings."""

    views: tuple[str, str]
    game_settings: dict[str, Any]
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


class _Rival(NamedTuple):
    """A side's agent as the other's opponent. It is its own factory, for any number of seats."""

    side: "Learner"
    agent: TorchPPO
    in_training: bool = True
    seat: int = 0
    seats: int = 1

    def __call__(self, env: Any, seed: int) -> "_Rival":
        return self._replace(seat=env.player, seats=len(env.game.players))

    def act_batch(self, observations: Array, starts: Array, rows: Array) -> Array:
        actions = self.agent.act_batch(observations, starts, rows * self.seats + self.seat)
        return self.side.explored(actions, self.agent) if self.in_training else actions


class Learner:
    """One side's agent, whose weights all of its seats share, and its past selves."""

    def __init__(self, role: Role, options: SelfPlayOptions, settings: dict[str, Any]) -> None:
        self.role = role
        self.options = options
        seeds = (agent_seed(options.seed, role, number) for number in range(1 + options.pool))
        agents = [self._new_agent(seed, **settings) for seed in seeds]
        self.agent = agents[0]
        # Momentum makes each side answer what the other did some updates ago, and overshoot.
        self.agent.optimizer.param_groups[0]["betas"] = 0.0, 0.99
        self.past = agents[1:]
        for place in self.past:  # Until a checkpoint fills it, a place plays as the present self.
            place.network = self.agent.network

    def _view(self, **keywords: Any) -> Any:
        return gym.make(self.options.views[self.role], **self.options.game_settings, **keywords)

    def _new_agent(self, seed: int, **settings: Any) -> TorchPPO:
        name = "torch-ppo-gru" if self.options.memory else "torch-ppo"
        return radarjam_agents.make(name, self._view(), seed, **settings)  # type: ignore[no-any-return]

    def _envs(self, rows: int, opponent: object) -> Any:
        return TeamVectorEnv(self._view(opponent=opponent), rows, autoreset_mode="SameStep")

    def explored(self, actions: Array, agent: TorchPPO) -> Array:
        """The actions that are played in training, given those that `agent` chose."""
        return actions

    def sit_opposite(self, other: "Learner", updates_done: int) -> None:
        """Half of the episodes meet the other side as it is now, and half a past self of it."""
        rivals = {_Rival(other, agent): 1 for agent in other.past}
        rivals[_Rival(other, other.agent)] = max(1, len(other.past))
        self._games = self._envs(self.agent.config.n_envs, rivals)
        seed = agent_seed(self.options.seed, 2 + updates_done, self.role)
        self._collector = Collector(self.agent, self._games.reset(seed=seed)[0])

    def collect(self) -> Rollout:
        """Play one rollout against the other side."""
        return self.agent.collect(self._games, self._collector, self.agent.config.n_steps)

    def update(self, rollout: Rollout, progress: float) -> None:
        """Learn from a rollout, when the share `progress` of the run has passed."""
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

    def _still_copy(self) -> TorchPPO:
        """The learner as it is, with a memory and a generator that training does not share."""
        twin = self._new_agent(self.options.seed, **dict(self.agent.settings))
        twin.network = self.agent.network
        return twin

    def _gain_of_a_reply(self, rival: _Rival) -> float:
        """What a newly trained reply to `rival` earns over this side's own learner."""
        seed = agent_seed(self.options.seed, 1)
        reply = self._new_agent(self.options.seed)
        games = self._envs(reply.config.n_envs, rival)
        config = reply.config
        collector = Collector(reply, games.reset(seed=self.options.seed)[0])
        updates = max(1, self.options.response_steps // (games.num_envs * config.n_steps))
        for done in range(updates):
            reply.update(reply.collect(games, collector, config.n_steps), done / updates)
        replied, own = (
            batch_returns(agent, self._envs(_JUDGED_ROWS, rival), seed).mean()
            for agent in (reply, self._still_copy())
        )
        return float(replied - own)

    def judge(self, saved: Path, other: "Learner") -> float:
        """A lower bound on what the other side could gain by answering this one better."""
        return other._gain_of_a_reply(_Rival(self, self._still_copy(), in_training=False))

    def uniform(self, curve: list[Point]) -> float:
        """What `judge` gives for uniform play, which is how an untrained policy plays."""
        return float(curve[0][1 + self.role])


class DuelLearner(Learner):
    """A side of the duel, which has a known value, and a jamming mode that needs exploring."""

    def __init__(self, role: Role, options: SelfPlayOptions, settings: dict[str, Any]) -> None:
        self._scenario = options.game_settings["scenario"]
        self._uniform = exploitability("uniform", role, self._scenario).upper
        super().__init__(role, options, ({} if options.memory else WITHOUT_MEMORY) | settings)

    def _envs(self, rows: int, opponent: object) -> Any:
        # A random start keeps up its play in the modes that the present rival seldom reaches.
        game: Any = self.options.game_settings | {
            "start_mode": "random",
            "autoreset_mode": "SameStep",
        }
        envs = gym.make_vec(self.options.views[self.role], rows, opponent=opponent, **game)
        return TransformAction(envs, partial(self.explored, agent=self.agent))

    def explored(self, actions: Array, agent: TorchPPO) -> Array:
        """A jammer's actions, some of them with a random jamming mode."""
        if self.role != JAMMER:
            return actions
        stray = agent.random.random(len(actions)) < STRAY_MODES
        changed = actions.copy()
        modes = agent.env.action_space.nvec[0]
        changed[stray, 0] = agent.random.integers(modes, size=np.count_nonzero(stray))
        return changed

    def judge(self, saved: Path, other: Learner) -> float:
        """This side's exploitability, or with memory the gain of a trained response."""
        if not self.options.memory:
            return exploitability(self.agent, self.role, self._scenario).upper
        training = {"steps": self.options.response_steps, "seed": self.options.seed}
        return trained_response(saved, self.role, self._scenario, 20, **training).gain

    def uniform(self, curve: list[Point]) -> float:
        return self._uniform
