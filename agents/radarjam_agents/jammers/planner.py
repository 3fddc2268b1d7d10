"""A jammer that fits a model of the radar's hidden state, and plans with it."""

import math
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.configs import settings_by_task
from radarjam_agents.jammers.compiled import CompiledJammer, Scalars, compile_jammer
from radarjam_agents.jammers.hidden_states import UNHEARD, Counts, Heard, Model, advance, expect
from radarjam_agents.jammers.round_planner import RoundPlanner
from radarjam_envs.adaptive.equipment import JammerArrays
from radarjam_envs.adaptive.hierarchy import form_of
from radarjam_envs.adaptive.observation import named, physical_pulse
from radarjam_envs.adaptive.pulses import StoredPulse
from radarjam_envs.core.arrays import Array, Records
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.settings import (
    Count,
    Index,
    InputError,
    Settings,
    Share,
)
from radarjam_envs.core.streams import below, uniform

MAX_STATES = 4096
_LOGGED_PULSES, _EPISODE_ROUNDS, _SWEEPS = 1_000_000, 50, 2
_LISTENING_BONUS, _UNEXPLAINED_MISS = 0.02, 1e-3


class PlannerSettings(Settings):
    """docs/hard-tasks.md explains each."""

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
    """See `Model.guess` and `Model.maximise`."""

    spread: float
    weight: float
    smoothing: float
    sparsity: float


_TRAINED, _EPISODE = Priors(0.03, 1.0, 0.1, 0.0), Priors(2.0, 0.3, 0.3, 0.5)


class PlannerScalars(Scalars):
    """The settings that its rules use, and where the log stands."""

    new_radars: bool
    exploration: float
    refit_every: int
    listening_rounds: int
    aim: int
    logged: int
    first_of_episode: int
    opening_carrier: int
    """The carrier of the latest round's first pulse, which is never jammed."""
    trained: bool
    """Whether training has got past its first round."""


class Log(NamedTuple):
    """A ring of the latest rounds, each a row."""

    pulses: Records[Records[Heard]]
    lengths: Array

    def saved(self) -> dict[str, Array]:
        """All of it."""
        return self._asdict()

    def restored(self, pulses: Array, lengths: Array) -> "Log":
        """This log with what `saved` returned."""
        if pulses.shape != self.pulses.shape or lengths.shape != self.lengths.shape:
            raise InputError("its log does not fit this agent")
        self.pulses[:], self.lengths[:] = pulses, lengths.clip(0, pulses.shape[1])
        return self


class AgentArrays(NamedTuple):
    """All that its rules use."""

    scalars: Records[PlannerScalars]
    jammer: JammerArrays
    unheard: Array
    masses: Array
    log: Log
    trained: Model
    episode: Model


@rule
def _nearest_carrier(agent: AgentArrays, scaled: StoredPulse) -> int:
    carrier_mhz, choices, best = (
        physical_pulse(agent.jammer.receiver[0], scaled).carrier_mhz,
        agent.jammer.frequency.choices,
        0,
    )
    for index in range(1, len(choices)):
        if abs(choices[index].place - carrier_mhz) < abs(choices[best].place - carrier_mhz):
            best = index
    return best


@rule
def _take_in(agent: AgentArrays, model: Model, aim: int, carrier: int) -> None:
    """Log a pulse, and update the belief."""
    log = agent.log
    row = agent.scalars[0].logged % len(log.lengths)
    place = min(log.lengths[row], log.pulses.shape[1] - 1)
    pulse, log.lengths[row] = log.pulses[row][place], place + 1
    pulse.aim, pulse.carrier = aim, carrier
    advance(model, agent.unheard, pulse, model.belief, model.scratch)


@rule
def _fits_each_episode(agent: AgentArrays) -> bool:
    """Whether the small model is in use, and not the one that training fits."""
    return agent.scalars[0].new_radars or not agent.scalars[0].trained


@rule
def _begin_round(agent: AgentArrays, carrier: int) -> None:
    scalars = agent.scalars[0]
    agent.log.lengths[scalars.logged % len(agent.log.lengths)] = 0
    if scalars.exploring and scalars.logged:
        scalars.trained = True
    scalars.opening_carrier = carrier


@rule
def _best_aim(agent: AgentArrays, model: Model) -> int:
    """The carrier of the highest gain under the belief, with a small bonus for hearing."""
    masses, gains, carriers = agent.masses[0], agent.masses[1], len(agent.unheard)
    clones = (len(model.belief) - 1) // carriers
    for carrier in range(carriers):
        masses[carrier], gains[carrier] = 0.0, 0.0
        for state in range(carrier * clones, (carrier + 1) * clones):
            masses[carrier] += model.belief[state]
            gains[carrier] += model.belief[state] * model.gains[state]
    best, top = 0, -math.inf
    for aim in range(carriers):
        value = gains[aim]
        for carrier in range(carriers):
            value -= _LISTENING_BONUS * masses[carrier] * agent.unheard[aim, carrier]
        if value > top:
            best, top = aim, value
    return best


@rule
def _explore(agent: AgentArrays) -> int:
    """A carrier drawn from the belief, or about one time in four any carrier."""
    scalars, masses = agent.scalars[0], agent.masses[0]
    point = uniform(scalars) * 1.3
    for carrier in range(len(masses)):
        point -= masses[carrier]
        if point < 0.0:
            return carrier
    return below(scalars, len(masses))


@rule
def _aim(agent: AgentArrays, model: Model, observation: Array) -> int:
    scalars, seen = agent.scalars[0], named(observation)
    if seen.round_start:
        for state in range(len(model.belief)):
            model.belief[state] = model.starts[state]
        _take_in(agent, model, UNHEARD, scalars.opening_carrier)
    aim = _best_aim(agent, model)
    if scalars.exploring:
        return _explore(agent) if uniform(scalars) < scalars.exploration else aim
    rounds_played = scalars.logged - scalars.first_of_episode
    if _fits_each_episode(agent) and rounds_played < scalars.listening_rounds:
        return int(np.argmin(agent.masses[0]))  # An unprovoked radar is the easiest to learn.
    return aim


@rule
def _act(agent: AgentArrays, observation: Array) -> int:
    scalars, seen = agent.scalars[0], named(observation)
    if seen.round_start:
        _begin_round(agent, _nearest_carrier(agent, seen.latest))
    model = agent.episode if _fits_each_episode(agent) else agent.trained
    scalars.aim = _aim(agent, model, observation)
    scalars.acted = True
    return scalars.aim


@rule
def _observe(agent: AgentArrays, observation: Array, reward: float) -> None:
    scalars, seen = agent.scalars[0], named(observation)
    if scalars.acted:
        carrier = UNHEARD if seen.missed else _nearest_carrier(agent, seen.scored)
        model = agent.episode if _fits_each_episode(agent) else agent.trained
        _take_in(agent, model, scalars.aim, carrier)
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
    kernels = compile_jammer(_act, _observe)
    kept: ClassVar[tuple[str, ...]] = (
        *CompiledJammer.kept,
        "logged",
        "opening_carrier",
        "trained",
    )
    agent_arrays: AgentArrays

    def __init__(self, env: Any, seed: int = 0, **settings: Any) -> None:
        super().__init__(env, seed, **settings_by_task(self.name, env) | settings)
        equipment, given = self.equipment, self.settings
        carriers, longest = equipment.carriers_mhz, int(equipment.receiver.span("pulses")[1])
        if len(equipment.flat_actions) != len(carriers) or len(equipment.modes) > 1:
            raise UnsupportedEnv("on pulses, planner needs a jammer that chooses only its carrier")
        self.refuse_rules("reward", "jsr")
        if len(carriers) * max(given.clones, given.episode_clones) > MAX_STATES:
            raise UnsupportedEnv(f"planner: carriers × clones is past the limit of {MAX_STATES:,}")
        outside = (
            np.abs(carriers[:, None] - carriers) > (equipment.receiver.window_mhz or np.inf) / 2
        )
        array, rounds = self.new_scalars(PlannerScalars), _LOGGED_PULSES // longest
        scalars = array[0]
        scalars.exploration, scalars.refit_every = (
            given.exploration,
            min(given.batch_rounds, rounds),
        )
        scalars.listening_rounds = given.listening_rounds
        scalars.new_radars = given.new_radars
        self.agent_arrays = AgentArrays(
            array,
            equipment.arrays,
            np.where(outside, 1, _UNEXPLAINED_MISS).astype(np.float32),
            np.zeros((2, len(carriers))),
            Log(Heard.zeros((rounds, longest)), np.zeros(rounds, np.int64)),  # type: ignore[arg-type]
            *(
                Model.new(len(carriers) * clones + 1)
                for clones in (given.clones, given.episode_clones)
            ),
        )
        self._guess(self.agent_arrays.trained, _TRAINED)
        self.reset()

    def reset(self) -> None:
        """An episode starts, perhaps with a new radar."""
        super().reset()
        scalars, model = self.agent_arrays.scalars[0], self.agent_arrays.episode
        scalars.first_of_episode = scalars.logged
        for array in (*model.counts, model.values):
            array[...] = 0
        self._guess(model, _EPISODE)

    def array_ranges(self) -> dict[str, tuple[float, float]]:
        last = len(self.equipment.carriers_mhz) - 1
        return super().array_ranges() | {
            "logged": (0, math.inf),
            "opening_carrier": (0, last),
            "log.pulses.aim": (UNHEARD, last),
            "log.pulses.carrier": (UNHEARD, last),
        }

    def _random(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, int(self.agent_arrays.scalars[0].logged)])

    def _guess(self, model: Model, priors: Priors) -> None:
        model.guess(self._random(), priors.weight, priors.spread)
        self._improve(model, priors)

    def _improve(self, model: Model, priors: Priors) -> None:
        model.maximise(priors.smoothing, priors.sparsity)
        model.plan(len(self.agent_arrays.unheard), self.settings.discount, _SWEEPS)

    def _fit(self, model: Model, priors: Priors, rounds: Array, step_size: float) -> None:
        """One step of expectation-maximisation on these rounds. Old counts fade by `step_size`."""
        log, states = self.agent_arrays.log, len(model.starts)
        found, work = Counts.zeros(states), np.zeros((3 + log.pulses.shape[1], states), np.float32)
        expect.call(model, self.agent_arrays.unheard, *log, rounds % len(log.lengths), work, found)
        found.moves[:] *= model.moves
        for old, new in zip(model.counts, found, strict=True):
            old *= np.float32(1 - step_size)
            old += new + np.float32(1e-12)  # Numbers that decay to denormal ones are slow.
        self._improve(model, priors)

    def between_compiled_calls(self) -> None:
        """Refit the model that is in use."""
        scalars, given, agent = self.agent_arrays.scalars[0], self.settings, self.agent_arrays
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
            for rounds in (
                *self._random().integers(oldest, logged, (given.replays, len(fresh))),
                fresh,
            ):
                self._fit(agent.trained, _TRAINED, rounds, given.step_size)


def planner(env: Any, seed: int = 0, **settings: Any) -> PulsePlanner | RoundPlanner:
    """The planner for the env's kind of step, which is a pulse or a round."""
    kind = RoundPlanner if form_of(env) == "round" else PulsePlanner
    return kind(env, seed, **settings)
