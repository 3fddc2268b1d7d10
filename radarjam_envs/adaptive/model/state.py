"""What an episode remembers."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from radarjam_envs.adaptive.effectiveness import Meter
from radarjam_envs.adaptive.model.tables import Tables
from radarjam_envs.adaptive.observation import Seen
from radarjam_envs.adaptive.pulses import Pulse, StoredJamming, StoredPulse
from radarjam_envs.adaptive.rules import MEMORY_SIZE
from radarjam_envs.core.arrays import Array, Int16, Int32, Record, Records, UInt8, UInt32, UInt64
from radarjam_envs.core.compiling.constants import Compiled

TRACE_LENGTH = 16


class State(Record):
    """One episode, in four cache lines."""

    # What the jammer knows
    seen: Seen
    """The observation, in physical units."""
    heard_result_sum: float
    heard_us: float

    # The truth
    stream: UInt64
    jsr_fraction_sum: float
    last_jsr_db: float
    scored_pulses: float
    round: Int32
    mode: UInt32
    """An index into `tables.modes`, which holds the modes of every radar."""
    row: UInt32
    """The index into `tables.rows` of the latest pulse."""
    held: Int16
    """The round's jamming mode, or `NONE` before its first action."""
    done: bool
    jammed: UInt8
    """1 if the latest pulse was jammed, and else 0."""


class Info(Record):
    """The keys of `info`."""

    cover: float
    radar_mode: int
    threat: int
    round_over: bool
    round_jsr_db: float


class JsrInfo(Record):
    """The keys that `info` gains under a user's `jsr`, whose decisions `cover` does not show."""

    jsr_db: float
    jammed: bool


class TracedPulse(Record):
    """A scored pulse and the jamming that met it."""

    pulse: StoredPulse
    jamming: StoredJamming
    cover: float
    mode: Int32
    row: Int32
    missed: bool
    round: Int32
    number: Int32


class Trace(Record):
    """A ring of the latest scored pulses, kept only for rendering."""

    pulses: Annotated[Records[TracedPulse], (TracedPulse.dtype, TRACE_LENGTH)]
    count: int


class JsrDraws(Record):
    """Each call of a user's `jsr` on one pulse starts its `stream` from the same `seed`."""

    stream: UInt64
    seed: UInt64


class RuleMemory(Record):
    """What a user's rules keep within an episode."""

    stream: UInt64
    jsr_draws: JsrDraws
    numbers: Annotated[Array, (float, MEMORY_SIZE)]
    last_pulse: StoredPulse
    last_jamming: StoredJamming
    last_jsr: float


class CompiledRules(Compiled):
    """What the kernels are specialised to."""

    plain: bool
    """There is no imperfect intercept, evaluator or trace, so the compiler may drop their code."""
    fixed_order: bool
    """Every state of every radar has one successor, whether or not its pulse is jammed."""
    replaces_reward: bool
    replaces_jsr: bool
    replaces_next_pulse: bool
    replaces_next_mode: bool
    reward_draws: bool
    jsr_draws: bool
    """Whether the user's `reward` and `jsr` take `random`."""
    has_memory: bool
    """Whether any rule takes `random`, so that `Sim.memories` is in use."""
    reward: Callable[..., float]
    jsr: Callable[..., float]
    call_reward: Callable[..., float]
    call_jsr: Callable[..., float]
    """Call `reward` and `jsr` with `random` or without. Numba would type both sides of an `if`."""
    next_pulse: Callable[..., Pulse]
    next_mode: Callable[..., int]


class Sim(NamedTuple):
    """The tables and the episodes. The four arrays after `states` are empty unless used."""

    rules: CompiledRules
    tables: Tables
    states: Records[State]
    meters: Records[Meter]
    windows: Array
    traces: Records[Trace]
    memories: Records[RuleMemory]
    extra: Any = None
    """What the round world or the duel needs besides."""
