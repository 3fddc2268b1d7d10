"""A jammer that fits a model of the radar's hidden state, and plans with it."""

import math
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from radarjam_agents.access import Env
from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.configs import settings_by_task
from radarjam_agents.jammers.compiled import CompiledJammer, Scalars, compile_jammer
from radarjam_agents.jammers.hidden_states import CloneCounts, CloneModel, advance, expect
from radarjam_agents.jammers.pulse_log import (
    UNHEARD,
    PulseLog,
    append,
    log_ranges,
    nearest_carrier,
    out_of_window,
    require_only_carriers,
)
from radarjam_agents.jammers.round_planner import RoundPlanner
from radarjam_envs.adaptive.equipment import JammerArrays
from radarjam_envs.adaptive.hierarchy import form_of
from radarjam_envs.adaptive.observation import named
from radarjam_envs.core.arrays import Array, Records
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.settings import (
    Count,
    Index,
    Settings,
    Share,
)
from radarjam_envs.core.streams import below, uniform

MAX_STATES = 4096
_EPISODE_ROUNDS = 50
"""The most rounds of an episode that the small model is fitted to."""
_SWEEPS = 2
_LISTENING_BONUS = 0.02
_UNEXPLAINED_MISS = 1e-3


class PlannerSettings(Settings):
    """The settings of `planner` on pulses, which docs/hard-tasks.md explains."""

    new_radars: bool = False
    clones: Count = 32
    batch_rounds: Count = 32
    replays: Annotated[Index, Field(le=1000)] = 5
    step_size: Share = 0.5
    exploration: Share = 0.4
    discount: Annotated[Share, Field(lt=1)] = 0.95
    episode_clones: Count = 7
    episode_iterations: Annotated[Count, Field(le=1000)] = 30
    listening_rounds: Index = 1


class Priors(NamedTuple):
    """How a model is first guessed (`CloneModel.guess`), and smoothed (`CloneModel.maximise`)."""

    spread: float
    weight: float
    smoothing: float
    sparsity: float


_TRAINED = Priors(spread=0.03, weight=1.0, smoothing=0.1, sparsity=0.0)
_EPISODE = Priors(spread=2.0, weight=0.3, smoothing=0.3, sparsity=0.5)


class PlannerScalars(Scalars):
    """The settings that its rules use, and where the log stands."""

    new_radars: bool
    exploration: float
    refit_every: int
    listening_rounds: int
    aim: int
    logged: int
    """How many rounds have been logged in all."""
    first_of_episode: int
    """How many had been logged when this episode began."""
    opening_carrier: int
    """The carrier of the latest round's first pulse, which is never jammed."""
    trained: bool
    """Whether training has got past its first round."""


class PlannerArrays(NamedTuple):
    """All that the compiled rules of `planner` use."""

    scalars: Records[PlannerScalars]
    jammer: JammerArrays
    unheard: Array
    """`[aim, carrier]`: the chance that such a pulse goes unheard."""
    forecast: Array
    """The chance of each carrier for the coming pulse."""
    gains: Array
    """The expected gain from jamming each carrier."""
    log: PulseLog
    trained: CloneModel
    episode: CloneModel


@rule
def _update_belief(agent: PlannerArrays, model: CloneModel, aim: int, carrier: int) -> None:
    """Log a pulse, and take it into the model's belief."""
    pulse = append(agent.log, agent.scalars[0].logged, aim, carrier)
    advance(model, agent.unheard, pulse, model.belief, model.scratch)


@rule
def _fits_each_episode(agent: PlannerArrays) -> bool:
    """Whether the small model is in use, and not the one that training fits."""
    return agent.scalars[0].new_radars or not agent.scalars[0].trained


@rule
def _model_in_use(agent: PlannerArrays) -> CloneModel:
    return agent.episode if _fits_each_episode(agent) else agent.trained


@rule
def _begin_round(agent: PlannerArrays, carrier: int) -> None:
    scalars = agent.scalars[0]
    if scalars.exploring and scalars.logged:
        scalars.trained = True
    scalars.opening_carrier = carrier
    model = _model_in_use(agent)
    for state in range(len(model.belief)):
        model.belief[state] = model.starts[state]
    _update_belief(agent, model, UNHEARD, carrier)


@rule
def _best_aim(agent: PlannerArrays, model: CloneModel) -> int:
    """The carrier of the highest gain under the belief, with a small bonus for hearing."""
    forecast = agent.forecast
    gains = agent.gains
    carriers = len(agent.unheard)
    clones = (len(model.belief) - 1) // carriers
    for carrier in range(carriers):
        forecast[carrier] = 0.0
        gains[carrier] = 0.0
        for state in range(carrier * clones, (carrier + 1) * clones):
            forecast[carrier] += model.belief[state]
            gains[carrier] += model.belief[state] * model.gains[state]
    best = 0
    top = -math.inf
    for aim in range(carriers):
        value = gains[aim]
        for carrier in range(carriers):
            value -= _LISTENING_BONUS * forecast[carrier] * agent.unheard[aim, carrier]
        if value > top:
            best = aim
            top = value
    return best


@rule
def _explore(agent: PlannerArrays) -> int:
    """A carrier drawn from the belief, or about one time in four any carrier."""
    scalars = agent.scalars[0]
    forecast = agent.forecast
    point = uniform(scalars) * 1.3
    for carrier in range(len(forecast)):
        point -= forecast[carrier]
        if point < 0.0:
            return carrier
    return below(scalars, len(forecast))


@rule
def _aim(agent: PlannerArrays, model: CloneModel) -> int:
    scalars = agent.scalars[0]
    aim = _best_aim(agent, model)
    if scalars.exploring:
        return _explore(agent) if uniform(scalars) < scalars.exploration else aim
    rounds_played = scalars.logged - scalars.first_of_episode
    if _fits_each_episode(agent) and rounds_played < scalars.listening_rounds:
        return int(np.argmin(agent.forecast))  # An unprovoked radar is the easiest to learn.
    return aim


@rule
def _act(agent: PlannerArrays, observation: Array) -> int:
    scalars = agent.scalars[0]
    seen = named(observation)
    if seen.round_start:
        _begin_round(agent, nearest_carrier(agent.jammer, seen.latest))
    scalars.aim = _aim(agent, _model_in_use(agent))
    scalars.acted = True
    return scalars.aim


@rule
def _observe(agent: PlannerArrays, observation: Array, reward: float) -> None:
    scalars = agent.scalars[0]
    seen = named(observation)
    if scalars.acted:
        carrier = UNHEARD if seen.missed else nearest_carrier(agent.jammer, seen.scored)
        _update_belief(agent, _model_in_use(agent), scalars.aim, carrier)
    if scalars.acted and seen.round_start:
        scalars.logged += 1
        if _fits_each_episode(agent):
            scalars.needs_python = not scalars.exploring
        else:
            scalars.needs_python = scalars.exploring and scalars.logged % scalars.refit_every == 0
    scalars.acted = False


class PulsePlanner(CompiledJammer):
    """Against one radar, it fits a large model in training. With `new_radars`, or without any
    training, it instead fits a small one within each episode after `eval`."""

    name = "planner"
    settings_type = PlannerSettings
    settings: PlannerSettings
    kernels = compile_jammer(_act, _observe)
    kept: ClassVar[tuple[str, ...]] = (
        *CompiledJammer.kept,
        "logged",
        "opening_carrier",
        "trained",
    )
    agent_arrays: PlannerArrays

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings_by_task(self.name, env) | settings)
        require_only_carriers(self)
        self.refuse_rules("reward", "jsr")
        given = self.settings
        carriers = len(self.equipment.carriers_mhz)
        if carriers * max(given.clones, given.episode_clones) > MAX_STATES:
            raise UnsupportedEnv(f"planner: carriers × clones is past the limit of {MAX_STATES:,}")
        log = PulseLog.new(self.equipment)
        scalars = self.new_scalars(PlannerScalars)
        scalars["refit_every"] = min(given.batch_rounds, len(log.lengths))
        for name in ("new_radars", "exploration", "listening_rounds"):
            scalars[name] = getattr(given, name)
        unheard = np.where(out_of_window(self.equipment), 1, _UNEXPLAINED_MISS)
        self.agent_arrays = PlannerArrays(
            scalars=scalars,
            jammer=self.equipment.arrays,
            unheard=unheard.astype(np.float32),
            forecast=np.zeros(carriers),
            gains=np.zeros(carriers),
            log=log,
            trained=CloneModel.new(carriers * given.clones + 1),
            episode=CloneModel.new(carriers * given.episode_clones + 1),
        )
        self._guess(self.agent_arrays.trained, _TRAINED)
        self.reset()

    def reset(self) -> None:
        """An episode starts, perhaps with a new radar."""
        super().reset()
        scalars = self.agent_arrays.scalars[0]
        model = self.agent_arrays.episode
        scalars.first_of_episode = scalars.logged
        for array in (*model.counts, model.values):
            array[...] = 0
        self._guess(model, _EPISODE)

    def array_ranges(self) -> dict[str, tuple[float, float]]:
        last = len(self.equipment.carriers_mhz) - 1
        own: dict[str, tuple[float, float]] = {
            "logged": (0, math.inf),
            "opening_carrier": (0, last),
        }
        return super().array_ranges() | log_ranges(self.equipment) | own

    def _random(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, int(self.agent_arrays.scalars[0].logged)])

    def _guess(self, model: CloneModel, priors: Priors) -> None:
        model.guess(self._random(), priors.weight, priors.spread)
        self._improve(model, priors)

    def _improve(self, model: CloneModel, priors: Priors) -> None:
        model.maximise(priors.smoothing, priors.sparsity)
        model.plan(len(self.agent_arrays.unheard), self.settings.discount, _SWEEPS)

    def _fit(self, model: CloneModel, priors: Priors, rounds: Array, step_size: float) -> None:
        """One step of expectation-maximisation on these rounds. Old counts fade by `step_size`."""
        log = self.agent_arrays.log
        states = len(model.starts)
        found = CloneCounts.zeros(states)
        work = np.zeros((3 + log.pulses.shape[1], states), np.float32)
        expect.call(model, self.agent_arrays.unheard, *log, rounds % len(log.lengths), work, found)
        found.moves[:] *= model.moves
        for old, new in zip(model.counts, found, strict=True):
            old *= np.float32(1 - step_size)
            old += new + np.float32(1e-12)  # Numbers that decay to denormal ones are slow.
        self._improve(model, priors)

    def between_compiled_calls(self) -> None:
        """Refit the model that is in use."""
        scalars = self.agent_arrays.scalars[0]
        given = self.settings
        agent = self.agent_arrays
        logged = int(scalars.logged)
        oldest = max(0, logged - len(agent.log.lengths))
        if scalars.new_radars or not scalars.trained:
            rounds = np.arange(
                max(oldest, scalars.first_of_episode, logged - _EPISODE_ROUNDS), logged
            )
            self._guess(agent.episode, _EPISODE)
            for _ in range(given.episode_iterations):
                self._fit(agent.episode, _EPISODE, rounds, 1.0)
        else:
            fresh = np.arange(logged - scalars.refit_every, logged)
            replays = self._random().integers(oldest, logged, (given.replays, len(fresh)))
            for rounds in (*replays, fresh):
                self._fit(agent.trained, _TRAINED, rounds, given.step_size)


def planner(env: Env, seed: int = 0, **settings: object) -> PulsePlanner | RoundPlanner:
    """The planner for the env's kind of step, which is a pulse or a round."""
    kind = RoundPlanner if form_of(env) == "round" else PulsePlanner
    return kind(env, seed, **settings)
