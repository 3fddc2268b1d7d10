"""What a jammer knows about itself: its grids, its ratios and its receiver."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from radarjam_envs.adaptive.observation import Receiver, ReceiverScale
from radarjam_envs.adaptive.options import Evaluation
from radarjam_envs.adaptive.scenario import AXES, Scenario
from radarjam_envs.core.actions import integers
from radarjam_envs.core.arrays import Array, ReadOnly, Record, Records, UInt16, read_only
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.settings import InputError, look_up

# The axes of each domain. Power goes with time, and so is a flat action's last digit.
_FREQUENCY = (0, 2)
_TIME = (1, 3, 4)


class FlatAction(Record):
    """A row of `Equipment.flat_actions`, which counts through these fields as through digits."""

    mode: UInt16
    carrier: UInt16
    bandwidth: UInt16
    delay: UInt16
    width: UInt16
    power: UInt16


class Snapped(Record):
    """The values that a jamming mode uses for one index along each axis."""

    carrier_mhz: float
    delay_us: float
    bandwidth_ratio: float
    width_ratio: float
    power_ratio: float
    strength: float
    """That power's JSR as a share of the full JSR, were all of its energy on the pulse."""
    energy_cost: float
    """What a round at that power costs."""


class DomainChoice(Record):
    """A carrier and bandwidth ratio, or a delay, width ratio and power."""

    place: float
    ratio: float
    power_share: float
    """The share of the jamming mode's highest power. It is 1 in frequency."""


class Action(NamedTuple):
    """A jamming mode, and an index into the union of all modes' grids for each axis."""

    mode: int
    carrier: int
    delay: int
    bandwidth: int
    width: int
    power: int


class ChoiceGrid(NamedTuple):
    """The choices in one domain, frequency or time. Mode `m`'s begin at `starts[m]`."""

    choices: Records[DomainChoice]
    starts: Array


class JammerArrays(NamedTuple):
    """The equipment, for kernels."""

    receiver: Records[ReceiverScale]
    strengths: Array
    flat_starts: Array
    frequency: ChoiceGrid
    time: ChoiceGrid


@rule
def choice_count(grid: ChoiceGrid, mode: int) -> int:
    """How many choices a jamming mode has in one domain."""
    return int(grid.starts[mode + 1] - grid.starts[mode])


@rule
def flat_action(jammer: JammerArrays, mode: int, frequency_choice: int, time_choice: int) -> int:
    """The flat action made of a mode's own choice in each domain."""
    start = int(jammer.flat_starts[mode])
    return start + frequency_choice * choice_count(jammer.time, mode) + time_choice


class Jamming(NamedTuple):
    """An action in physical units."""

    mode: str
    carrier_mhz: float
    delay_us: float
    bandwidth_ratio: float
    width_ratio: float


class PoweredJamming(NamedTuple):
    """An action in physical units, in a scenario that offers a choice of power."""

    mode: str
    carrier_mhz: float
    delay_us: float
    bandwidth_ratio: float
    width_ratio: float
    power_ratio: float


class Scoring(NamedTuple):
    """Which reward the environment pays, and the parameters of the effectiveness evaluator."""

    reward: str
    evaluation: Evaluation
    energy_cost: float
    replaced: tuple[str, ...]
    """The names of the `Rules` that the user gave."""


def nearest(grid: Array, values: ArrayLike) -> Array:
    """The index of the grid's closest point to each value, the lower on a tie."""
    midpoints = ((grid[:-1] + grid[1:]) / 2).round(9)
    return np.asarray(np.searchsorted(midpoints, values, side="left"))


def _product(*axes: ArrayLike) -> Array:
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))


def _choice_grid(blocks: list[Array]) -> ChoiceGrid:
    choices: Any = np.concatenate(blocks).view(DomainChoice.dtype).ravel()
    return ChoiceGrid(choices, np.cumsum([0, *map(len, blocks)]))


class Equipment(ReadOnly):
    """The public side of a scenario, at `env.unwrapped.equipment`. It holds no radar pattern."""

    def __init__(self, scenario: Scenario, receiver: Receiver, scoring: Scoring) -> None:
        self.scoring = scoring
        """How the jammer is paid."""
        self.modes = scenario.jammer.modes
        """The jamming modes, with their names, grids and ratios."""
        self.receiver = receiver
        """The layout and scale of observations."""
        self.unions = tuple(scenario.jammer.unions())
        """What an action's indices run over, for carrier, delay, bandwidth, width and power."""
        self.carriers_mhz, self.delays_us = self.unions[:2]
        self.own = tuple(
            tuple(
                union.searchsorted(grid)
                for union, grid in zip(self.unions, mode.grids(), strict=True)
            )
            for mode in self.modes
        )
        """`own[mode][axis]`: the indices of the values that the mode has."""
        self._full_share = scenario.full_share()
        self.full_jsr = scenario.link.gain() * self._full_share
        """The linear JSR that earns the full reward: by default the best on a steady pulse."""
        self.strengths = np.array([mode.grids()[-1][-1] / self._full_share for mode in self.modes])
        """Each mode's highest JSR as a share of `full_jsr`, were all of its energy on the pulse."""
        ratio_chosen = [any(len(own[axis]) > 1 for own in self.own) for axis in (2, 3, 4)]
        self.chosen = np.array([True, True, True, *ratio_chosen])
        """Which fields of an `Action` the `MultiDiscrete` space holds."""
        self.sizes = np.array([len(self.modes), *map(len, self.unions)])
        self.seal()

    @cached_property
    def _own_places(self) -> list[list[Array]]:
        """`[mode][axis][index]`: which of the mode's own values an index of the union snaps to."""
        return [
            [nearest(union[places], union) for union, places in zip(self.unions, own, strict=True)]
            for own in self.own
        ]

    @cached_property
    def snapped(self) -> Any:
        """`snapped[mode, index][axis]`: the value that the mode uses for an index of the union."""
        values = Snapped.zeros((len(self.modes), max(map(len, self.unions))))
        for mode, own in enumerate(self.own):
            for axis, union in enumerate(self.unions):
                grid = union[own[axis]]
                values[AXES[axis]][mode, : len(union)] = grid[self._own_places[mode][axis]]
        values["strength"] = values["power_ratio"] / self._full_share
        values["energy_cost"] = (
            self.scoring.energy_cost * values["power_ratio"] / self.unions[-1][-1]
        )
        return read_only(values)

    @cached_property
    def flat_actions(self) -> Any:
        """A `FlatAction` for each action of `PulseFlat-v0`: each mode's own actions in turn."""
        blocks = [
            _product([mode], *(own[axis] for axis in (*_FREQUENCY, *_TIME)))
            for mode, own in enumerate(self.own)
        ]
        return read_only(np.concatenate(blocks).astype(np.int16).view(FlatAction.dtype).ravel())

    @cached_property
    def flat_starts(self) -> Array:
        """Where each mode's block of flat actions begins, and where the last one ends."""
        return read_only(np.cumsum([0, *(math.prod(map(len, own)) for own in self.own)]))

    @cached_property
    def pulse_actions(self) -> Array:
        """Each flat action as a `Pulse-v0` action."""
        fields = np.array(Action._fields)[self.chosen]
        return read_only(
            np.stack([self.flat_actions[field] for field in fields], axis=1).astype(np.int64)
        )

    @cached_property
    def arrays(self) -> JammerArrays:
        """This equipment as plain arrays."""
        frequency = []
        time = []
        for carriers, delays, bandwidths, widths, powers in (mode.grids() for mode in self.modes):
            frequency.append(_product(carriers, bandwidths, [1.0]))
            time.append(_product(delays, widths, powers / (powers[-1] or 1.0)))
        grids = _choice_grid(frequency), _choice_grid(time)
        return read_only(
            JammerArrays(self.receiver.compiled(), self.strengths, self.flat_starts, *grids)
        )

    def pulse_space(self) -> "spaces.MultiDiscrete[np.int64]":
        """The action space of `Pulse-v0`."""
        return spaces.MultiDiscrete(self.sizes[self.chosen])

    def flat_space(self) -> "spaces.Discrete[np.int64]":
        """The action space of `PulseFlat-v0`."""
        return spaces.Discrete(self.flat_starts[-1])

    def unflatten(self, action: ArrayLike) -> Array:
        """A `PulseFlat-v0` action as a `Pulse-v0` action."""
        index = integers(action, ())
        if not 0 <= index < len(self.flat_actions):
            raise InputError(f"action {action!s} is not in {self.flat_space()}")
        return np.array(self.pulse_actions[index])

    def flatten(self, action: ArrayLike) -> int:
        """A `Pulse-v0` action as the `PulseFlat-v0` action that its own mode would play."""
        mode, *places = self._indices(action)
        flat = 0
        for axis in _FREQUENCY + _TIME:
            digit = self._own_places[mode][axis].item(places[axis])
            flat = flat * len(self.own[mode][axis]) + digit
        return int(self.flat_starts.item(mode) + flat)

    def _indices(self, action: ArrayLike) -> list[int]:
        """Every field of an `Action`, from an action of either pulse environment."""
        given = self.unflatten(action) if np.ndim(action) == 0 else action
        indices = np.zeros(len(self.chosen), np.int64)
        indices[self.chosen] = integers(given, (int(np.count_nonzero(self.chosen)),))
        if not ((indices >= 0) & (indices < self.sizes)).all():
            raise InputError(f"action {action!s} is not in {self.pulse_space()}")
        return list(indices.tolist())

    def to_physical(self, action: ArrayLike) -> Jamming | PoweredJamming:
        """What an action of either pulse environment transmits, if its mode is the held one."""
        mode, *places = self._indices(action)
        values = [self.snapped[axis].item(mode, at) for axis, at in zip(AXES, places, strict=True)]
        if self.chosen[-1]:
            return PoweredJamming(self.modes[mode].name, *values)
        return Jamming(self.modes[mode].name, *values[:-1])

    def from_physical(
        self,
        mode: str | int,
        carrier_mhz: float,
        delay_us: float,
        bandwidth_ratio: float = 0.0,
        width_ratio: float = 0.0,
        power_ratio: float = 1e9,
    ) -> Array:
        """The `Pulse-v0` action with the mode's nearest own values.

        Bandwidth and width default to the mode's least, and power to its highest.
        """
        number = self._mode_number(mode)
        values = carrier_mhz, delay_us, bandwidth_ratio, width_ratio, power_ratio
        if not np.isfinite(values).all():
            raise InputError(f"{', '.join(AXES)} must be finite, got {values}")
        indices = [
            own[nearest(union[own], value)]
            for union, own, value in zip(self.unions, self.own[number], values, strict=True)
        ]
        return np.asarray(np.array([number, *indices])[self.chosen])

    def _mode_number(self, mode: str | int) -> int:
        numbers = {each.name: number for number, each in enumerate(self.modes)}
        if not isinstance(mode, str) and mode in numbers.values():
            return int(mode)
        return look_up("jamming mode", str(mode), numbers)

    @cached_property
    def pulse_masks(self) -> Array:
        """For each held mode, its own values along each dimension. Row -1 allows everything."""
        sizes = self.sizes[self.chosen]
        masks = np.zeros((len(self.modes) + 1, sizes.sum()), np.bool_)
        masks[-1] = True
        for mode, own in enumerate(self.own):
            parts = [part for part, kept in zip([mode, *own], self.chosen, strict=True) if kept]
            for start, part in zip(sizes.cumsum() - sizes, parts, strict=True):
                masks[mode, start + part] = True
        return read_only(masks)

    @cached_property
    def flat_masks(self) -> Array:
        """For each held mode, its block of flat actions. Row -1 allows everything."""
        blocks = self.flat_actions["mode"] == np.arange(len(self.modes))[:, None]
        return read_only(np.vstack([blocks, blocks.any(axis=0)]))

    def describe(self) -> dict[str, Any]:
        """What gives observations and actions their meaning, for a checkpoint to compare."""
        axes = len(AXES) if self.chosen[-1] else -1
        grids = [[grid.tolist() for grid in mode.grids()[:axes]] for mode in self.modes]
        scale = [self.receiver.offset.round(6).tolist(), self.receiver.unit.round(6).tolist()]
        return {"jammer's grids": grids, "observation scale": scale}
