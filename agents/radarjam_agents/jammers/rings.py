"""A jammer that knows the shape of the generator's ring radars, and learns the rest."""

import math
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from radarjam_agents.access import Env
from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.configs import settings_by_task
from radarjam_agents.jammers.compiled import CompiledJammer, Scalars, compile_jammer
from radarjam_agents.jammers.pulse_log import (
    UNHEARD,
    PulseLog,
    append,
    log_ranges,
    nearest_carrier,
    out_of_window,
    require_only_carriers,
)
from radarjam_agents.jammers.ring_model import Chain, Rates, Ring, advance, expect, open_round
from radarjam_envs.adaptive.equipment import JammerArrays
from radarjam_envs.adaptive.observation import named
from radarjam_envs.core.arrays import Array, Records
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.settings import Count, Index, NonNegative, Positive, Settings, Share
from radarjam_envs.core.streams import uniform

_UNEXPLAINED_MISS = 1e-4
_FINAL_HEARING_BONUS = 0.02
_SETTLED_INERTIA = 6.0
"""By what factor the inertia grows while the model settles."""

_Doubt = Annotated[Share, Field(ge=1e-6)]


class RingSettings(Settings):
    """The settings of `ring-em`, which docs/ring-em.md explains."""

    states: Annotated[Count, Field(le=2048)] = 128
    slip: Share = 0.2
    wariness: Share = 0.1
    replays: Annotated[Index, Field(le=1000)] = 3
    inertia: Positive = 3.0
    carrier_doubt: _Doubt = 0.004
    link_doubt: _Doubt = 0.04
    exploration: Share = 0.2
    hearing_bonus: NonNegative = 0.02
    listening_rounds: Index = 0
    discount: Annotated[Share, Field(lt=1)] = 0.95


class RingScalars(Scalars):
    """The settings that its rules use, and where the log stands."""

    exploration: float
    hearing_bonus: float
    listening_rounds: int
    aim: int
    logged: int
    """How many rounds have been logged in all."""
    settled: int
    """How many rounds had been logged when the model last settled."""


class RingArrays(NamedTuple):
    """All that the compiled rules of `ring-em` use."""

    scalars: Records[RingScalars]
    jammer: JammerArrays
    report_chances: Array
    """`[report, carrier]`: the chance of each `ring_model.report` of a pulse on that carrier."""
    log: PulseLog
    ring: Ring
    chain: Chain
    gains: Array
    belief: Array
    """The chance of each state for the coming pulse."""
    posterior: Array
    forecast: Array
    """The chance of each carrier for the coming pulse."""
    worth: Array
    """The expected gain from jamming each carrier."""


@rule
def _update_belief(agent: RingArrays, aim: int, carrier: int) -> None:
    """Log a pulse, and take it into the belief."""
    pulse = append(agent.log, agent.scalars[0].logged, aim, carrier)
    advance(agent.chain, pulse, agent.belief, agent.posterior)


@rule
def _predict(agent: RingArrays) -> None:
    """Fill in `forecast` and `worth` from the belief."""
    agent.forecast[:] = 0.0
    agent.worth[:] = 0.0
    for state in range(len(agent.belief)):
        for carrier in range(len(agent.forecast)):
            chance = agent.belief[state] * agent.ring.carriers[state, carrier]
            agent.forecast[carrier] += chance
            agent.worth[carrier] += chance * agent.gains[state]


@rule
def _best_aim(agent: RingArrays, listening: bool, hearing_bonus: float) -> int:
    """The aim of the highest worth. To a jammer that only listens, a hit is worth -1."""
    carriers = len(agent.forecast)
    best = 0
    top = -math.inf
    for aim in range(carriers):
        unheard = 0.0
        for carrier in range(carriers):
            unheard += agent.forecast[carrier] * agent.report_chances[carriers + aim, carrier]
        value = (
            -agent.forecast[aim] - unheard
            if listening
            else agent.worth[aim] - hearing_bonus * unheard
        )
        if value > top:
            best = aim
            top = value
    return best


@rule
def _aim(agent: RingArrays) -> int:
    scalars = agent.scalars[0]
    _predict(agent)
    if not scalars.exploring:
        return _best_aim(agent, False, _FINAL_HEARING_BONUS)
    listening = scalars.logged < scalars.listening_rounds
    if listening or uniform(scalars) >= scalars.exploration:
        return _best_aim(agent, listening, scalars.hearing_bonus)
    point = uniform(scalars)
    for carrier in range(len(agent.forecast) - 1):
        point -= agent.forecast[carrier]
        if point < 0.0:
            return carrier
    return len(agent.forecast) - 1


@rule
def _act(agent: RingArrays, observation: Array) -> int:
    scalars = agent.scalars[0]
    seen = named(observation)
    if seen.round_start:
        open_round(agent.belief)
        _update_belief(agent, UNHEARD, nearest_carrier(agent.jammer, seen.latest))
    scalars.aim = _aim(agent)
    scalars.acted = True
    return scalars.aim


@rule
def _observe(agent: RingArrays, observation: Array, reward: float) -> None:
    scalars = agent.scalars[0]
    seen = named(observation)
    if scalars.acted:
        carrier = UNHEARD if seen.missed else nearest_carrier(agent.jammer, seen.scored)
        _update_belief(agent, scalars.aim, carrier)
        if seen.round_start and scalars.exploring:
            scalars.logged += 1
            scalars.needs_python = True
    scalars.acted = False


class RingEM(CompiledJammer):
    """Fits a ring with slips to one radar's carriers, and plans with it.

    It knows that the radar is a ring in which each state has one carrier and one slip, that rounds
    open in one state, and how a wary radar turns erratic and for how long. Its settings tell it
    roughly how many states there are, how often they slip and how many are wary. It knows its own
    carriers and receiver, and that a hit pays. It knows no state's carrier, slip or wariness.
    """

    name = "ring-em"
    settings_type = RingSettings
    settings: RingSettings
    kernels = compile_jammer(_act, _observe)
    kept: ClassVar[tuple[str, ...]] = (*CompiledJammer.kept, "logged", "settled")
    agent_arrays: RingArrays

    def __init__(self, env: Env, seed: int = 0, **settings: object) -> None:
        super().__init__(env, seed, **settings_by_task(self.name, env) | settings)
        require_only_carriers(self)
        self.refuse_rules("reward", "jsr", "next_pulse")
        given = self.settings
        carriers = len(self.equipment.carriers_mhz)
        outside = out_of_window(self.equipment)
        if given.listening_rounds and (outside | np.eye(carriers, dtype=bool)).all():
            raise UnsupportedEnv("listening_rounds: this receiver hears only what it jams")

        scalars = self.new_scalars(RingScalars)
        for name in ("exploration", "hearing_bonus", "listening_rounds"):
            scalars[name] = getattr(given, name)
        report_chances = np.vstack([np.eye(carriers), np.maximum(outside, _UNEXPLAINED_MISS)])
        report_chances = report_chances.astype(np.float32)
        ring = Ring.new(given.states, carriers)
        self.agent_arrays = RingArrays(
            scalars=scalars,
            jammer=self.equipment.arrays,
            report_chances=report_chances,
            log=PulseLog.new(self.equipment),
            ring=ring,
            chain=Chain.of(ring, report_chances, given.slip, given.wariness),
            gains=ring.gains(given.discount),
            belief=np.zeros(given.states + 1, np.float32),
            posterior=np.zeros(given.states + 1, np.float32),
            forecast=np.zeros(carriers, np.float32),
            worth=np.zeros(carriers, np.float32),
        )

    def between_compiled_calls(self) -> None:
        """Fit the round that has just ended, and some earlier ones."""
        logged = int(self.agent_arrays.scalars[0].logged)
        earlier = self._random().integers(self._oldest(), logged, self.settings.replays)
        self._fit(np.append(earlier, logged - 1), 1.0)

    def eval(self) -> None:
        """Stop exploring, and let the model settle in one pass over the log."""
        super().eval()
        scalars = self.agent_arrays.scalars[0]
        if scalars.settled < scalars.logged:
            scalars.settled = scalars.logged
            rounds = self._random().permutation(np.arange(self._oldest(), scalars.logged))
            batches = np.array_split(rounds, math.ceil(len(rounds) / (1 + self.settings.replays)))
            for done, batch in enumerate(batches, 1):
                self._fit(batch, _SETTLED_INERTIA ** (done / len(batches)))

    def _oldest(self) -> int:
        """The first round that is still in the log, whose next row is being written over."""
        agent = self.agent_arrays
        return max(0, int(agent.scalars[0].logged) + 1 - len(agent.log.lengths))

    def _random(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, int(self.agent_arrays.scalars[0].logged)])

    def _fit(self, rounds: Array, firmness: float) -> None:
        """One step of expectation-maximisation. More `firmness` is more inertia and less doubt."""
        agent = self.agent_arrays
        given = self.settings
        pulses, lengths = agent.log
        counts = expect(agent.chain, [pulses[row][: lengths[row]] for row in rounds % len(lengths)])
        rates = Rates(
            given.inertia * firmness,
            given.carrier_doubt / firmness**2,
            given.link_doubt / firmness**2,
        )
        agent.ring.maximise(counts, agent.report_chances, given.slip, rates)
        agent.ring.plan(agent.chain.moves, given.discount)
        self._rebuild_chain()

    def _rebuild_chain(self) -> None:
        agent = self.agent_arrays
        given = self.settings
        self.agent_arrays = agent._replace(
            chain=Chain.of(agent.ring, agent.report_chances, given.slip, given.wariness),
            gains=agent.ring.gains(given.discount),
        )

    def array_ranges(self) -> dict[str, tuple[float, float]]:
        return (
            super().array_ranges()
            | dict.fromkeys(["logged", "settled"], (0, math.inf))
            | log_ranges(self.equipment)
            | dict.fromkeys(["ring.carriers", "ring.successors", "ring.slips"], (1e-30, 1.001))
            | dict.fromkeys(["ring.jammings", "ring.flights"], (0, 1e30))
        )

    def restore(self, arrays: dict[str, Array]) -> None:
        super().restore(arrays)
        self._rebuild_chain()
