"""What `planner` and `ring-em` share: a log of the carriers that they aimed at and heard."""

from typing import NamedTuple, Self

import numpy as np

from radarjam_agents.base import UnsupportedEnv
from radarjam_agents.jammers.base import Jammer
from radarjam_envs.adaptive.equipment import Equipment, JammerArrays
from radarjam_envs.adaptive.observation import physical_pulse
from radarjam_envs.adaptive.pulses import StoredPulse
from radarjam_envs.core.arrays import Array, Int16, Record, Records
from radarjam_envs.core.compiling.inlining import rule, unsigned
from radarjam_envs.core.settings import InputError

UNHEARD = -1
"""The carrier of a pulse that was missed, and the aim at a round's first, which is never jammed."""

_LOGGED_PULSES = 1_000_000


class LoggedPulse(Record):
    """The indices of the carrier that was aimed at and of the one that was heard."""

    aim: Int16
    carrier: Int16


class PulseLog(NamedTuple):
    """The latest rounds, each a row. Round `n` is in row `n % len(lengths)`."""

    pulses: Records[Records[LoggedPulse]]
    lengths: Array

    @classmethod
    def new(cls, equipment: Equipment) -> Self:
        """An empty log with room for about a million pulses."""
        longest = int(equipment.receiver.span("pulses")[1])
        rounds = _LOGGED_PULSES // longest
        return cls(LoggedPulse.zeros((rounds, longest)), np.zeros(rounds, np.int64))  # type: ignore[arg-type]

    def saved(self) -> dict[str, Array]:
        """The arrays that a checkpoint holds."""
        return self._asdict()

    def restored(self, pulses: Array, lengths: Array) -> Self:
        """This log with what `saved` returned."""
        if pulses.shape != self.pulses.shape or lengths.shape != self.lengths.shape:
            raise InputError("its log does not fit this agent")
        self.pulses[:] = pulses
        self.lengths[:] = lengths.clip(0, pulses.shape[1])
        return self


def log_ranges(equipment: Equipment) -> dict[str, tuple[float, float]]:
    """The `array_ranges` of a jammer's part `log`."""
    last = len(equipment.carriers_mhz) - 1
    return dict.fromkeys(["log.pulses.aim", "log.pulses.carrier"], (UNHEARD, last))


def require_only_carriers(jammer: Jammer) -> None:
    """Refuse an env in which a flat action is anything but a carrier's index."""
    equipment = jammer.equipment
    only_carriers = len(equipment.flat_actions) == len(equipment.carriers_mhz)
    if jammer.form == "round" or len(equipment.modes) > 1 or not only_carriers:
        raise UnsupportedEnv(
            f"{jammer.name} needs a jammer that plays pulses in one jamming mode, "
            "and chooses only its carrier"
        )


def out_of_window(equipment: Equipment) -> Array:
    """`[aim, carrier]`: whether the receiver cannot hear that carrier under that aim."""
    carriers = equipment.carriers_mhz
    half_window_mhz = (equipment.receiver.window_mhz or np.inf) / 2
    return np.asarray(np.abs(carriers[:, None] - carriers) > half_window_mhz)


@rule
def append(log: PulseLog, round_number: int, aim: int, carrier: int) -> LoggedPulse:
    """Log a pulse, and return its record. An `aim` of `UNHEARD` begins the round."""
    row = round_number % len(log.lengths)
    place = 0 if aim == UNHEARD else min(log.lengths[row], log.pulses.shape[1] - 1)
    log.lengths[row] = place + 1
    pulse = log.pulses[row][place]
    pulse.aim = aim
    pulse.carrier = carrier
    return pulse


@rule
def nearest_carrier(jammer: JammerArrays, scaled: StoredPulse) -> int:
    """The index of the jammer's carrier that is nearest to a pulse of an observation."""
    carrier_mhz = physical_pulse(jammer.receiver[0], scaled).carrier_mhz
    choices = jammer.frequency.choices
    best = 0
    for index in range(1, len(choices)):
        if abs(choices[index].place - carrier_mhz) < abs(choices[best].place - carrier_mhz):
            best = index
    return best


@rule
def add_row(total: Array, weight: float, row: Array) -> None:
    """`total += weight * row`, with no array allocated. Both models spend their time here."""
    for state in range(unsigned(len(total))):
        total[state] += weight * row[state]
