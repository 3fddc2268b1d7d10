"""Turn radars into rows of states. A cycle of patterns is a machine with one successor a state."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from radarjam_envs.adaptive.model.draw_table import DrawTable
from radarjam_envs.adaptive.model.tables import Draw, ModeRow, PulseRow, Variation
from radarjam_envs.adaptive.modes import MAX_PULSES, OUTCOMES, PARAMETERS, Mode
from radarjam_envs.adaptive.patterns import Choice, Jitter, Pattern, cycle, mean, spread
from radarjam_envs.adaptive.scenario import Radar, pulses_in_dwell
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError

MAX_ROWS = 6_000_000


def _ladder(radar: Radar) -> list[tuple[int, tuple[int, int, int]]]:
    """Each mode's level, and where it goes by default on escalating, holding and retreating."""
    starts = np.cumsum([0, *(len(level.modes) for level in radar.levels)]).tolist()
    top = len(radar.levels) - 1
    rungs = []
    for level in range(top + 1):
        for number in range(starts[level], starts[level + 1]):
            up = starts[level + 1] if level < top else number
            down = starts[level - 1] if level > 0 else number
            rungs.append((level, (up, min(number + 1, starts[level + 1] - 1), down)))
    return rungs


class RadarTables:
    """Collects radars, and gives their part of `Tables`."""

    def __init__(self, jamming_modes: Sequence[str], full_jsr: float, random_phase: bool) -> None:
        self._jamming_modes = [name.casefold() for name in jamming_modes]
        self._full_jsr = full_jsr
        self._random_phase = random_phase
        self._modes: list[tuple[Any, ...]] = []
        self._switches: list[list[list[tuple[int, int]]]] = []
        self._rows: list[Array] = []
        self._row_count = 0
        self._draws = DrawTable()
        self._variations: dict[tuple[Any, ...], int] = {}
        self._variation([1.0] * len(PARAMETERS))  # So that `STEADY` is the first.

    def arrays(self) -> dict[str, Any]:
        """The fields of `Tables` that describe the radars."""
        return {
            "modes": np.array(self._modes, ModeRow.dtype),
            "switches": np.array(self._switches, Draw.dtype),
            "rows": np.concatenate(self._rows, dtype=PulseRow.dtype),
            "variations": np.array(list(self._variations), Variation.dtype),
            "outcomes": self._draws.array(),
        }

    def add(self, radar: Radar) -> None:
        """Append a radar's modes."""
        thresholds_db = (
            radar.escalate_above_sjr_db,
            radar.retreat_below_sjr_db,
            radar.jammed_sjr_db(),
        )
        escalate, retreat, jammed = (math.pow(10, -sjr_db / 10) for sjr_db in thresholds_db)
        for number, (mode, (level, ladder)) in enumerate(
            zip(radar.modes, _ladder(radar), strict=True)
        ):
            dwell_ms = radar.levels[level].dwell_ms
            rows, phases = (self._machine_rows if mode.states else self._cycle_rows)(mode, dwell_ms)
            threat_cost = level / max(1, len(radar.levels) - 1)
            where = self._row_count, len(rows), phases
            self._modes.append(
                (threat_cost, jammed / self._full_jsr, number, level, escalate, retreat, *where)
            )
            self._switches.append(self._mode_switches(mode, ladder))
            self._rows.append(rows)
            self._row_count += len(rows)
            if max(self._row_count, len(self._draws.outcomes)) > MAX_ROWS:
                raise InputError(
                    f"the radars' cycles or draws are past the limit of {MAX_ROWS:,} entries"
                )

    def _variation(self, patterns: Sequence[Pattern]) -> int:
        """The index of the `Variation` of a pulse with these patterns."""
        parts = [
            (spread(each), self._draws.among(each.choice) if isinstance(each, Choice) else (0, 0))
            for each in patterns
        ]
        beyond_carrier = any(isinstance(each, Choice | Jitter) for each in patterns[1:])
        return self._variations.setdefault((*parts, beyond_carrier), len(self._variations))

    def _mode_switches(
        self, mode: Mode, ladder: tuple[int, int, int]
    ) -> list[list[tuple[int, int]]]:
        under = {name.casefold(): each for name, each in mode.under.items()}
        return [
            [
                self._draws.among_indices(
                    getattr(under.get(name), key, None) or getattr(mode, key) or [(rung, 1)]
                )
                for key, rung in zip(OUTCOMES, ladder, strict=True)
            ]
            for name in self._jamming_modes
        ]

    def _machine_rows(self, mode: Mode, dwell_ms: float) -> tuple[Array, int]:
        """A row for each state, and how many of them a round can start at."""
        first = self._row_count
        numbers = mode.state_numbers()
        rows = []
        pulses = int(pulses_in_dwell(mode.counted_pris_us(), dwell_ms)[0])
        known: dict[tuple[Pattern, ...], tuple[Any, ...]] = {}

        def successors(draw: Iterable[tuple[str, float]]) -> tuple[int, int]:
            return self._draws.among_indices(
                (first + numbers[name.casefold()], weight) for name, weight in draw
            )

        for number, patterns in enumerate(zip(*map(mode.patterns, PARAMETERS), strict=True)):
            if patterns not in known:
                known[patterns] = tuple(map(mean, patterns)), pulses, self._variation(patterns)
            state = mode.states[number]
            following = first + (number + 1) % len(mode.states)
            usual = successors(state.next) if state.next else (following, 0)
            rows.append(
                (
                    *known[patterns],
                    [usual, successors(state.if_jammed) if state.if_jammed else usual],
                )
            )
        return np.array(rows, PulseRow.dtype), len(rows) if self._random_phase else 1

    def _cycle_rows(self, mode: Mode, dwell_ms: float) -> tuple[Array, int]:
        """As much of the joint cycle as a round can reach, and how many rows it can start at."""
        cycles = {name: cycle(getattr(mode, name)) for name in PARAMETERS}
        period = math.lcm(*map(len, cycles.values()))
        phases = min(period, MAX_PULSES) if self._random_phase else 1
        pulses = pulses_in_dwell(cycles["pri_us"], dwell_ms)[:phases]
        if pulses.min() < 2 or pulses.max() > MAX_PULSES:
            raise InputError(
                f"random_phase: at some phase, dwell_ms = {dwell_ms:g} holds fewer than 2 pulses "
                f"or more than the limit of {MAX_PULSES:,}"
            )
        places = np.arange(min(period, phases + int(pulses.max())))
        rows = PulseRow.zeros(len(places))
        for name, values in cycles.items():
            rows["mean"][name] = values[places % len(values)]
        rows["next"]["first"] = self._row_count + (places[:, None] + 1) % len(places)
        rows["pulses"] = pulses[places % len(pulses)]
        rows["variation"] = self._variation([getattr(mode, name) for name in PARAMETERS])
        return rows, phases
