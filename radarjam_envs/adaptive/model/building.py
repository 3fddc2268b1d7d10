"""Compile a scenario and options into the read-only arrays that the rules look things up in."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from radarjam_envs.adaptive.equipment import Equipment, Scoring
from radarjam_envs.adaptive.generator import generate_radars
from radarjam_envs.adaptive.model.tables import Constants, ModeRow, PulseRow, Tables
from radarjam_envs.adaptive.observation import NONE, Receiver
from radarjam_envs.adaptive.options import Generator, Options
from radarjam_envs.adaptive.patterns import cycle, spread
from radarjam_envs.adaptive.scenario import MAX_PULSES, PARAMETERS, Mode, Radar, pulses_in_dwell
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.simd import aligned_zeros
from radarjam_envs.core.settings import InputError

MAX_ROWS = 6_000_000


@lru_cache(maxsize=8)
def compile_tables(options: Options) -> tuple[Tables, Equipment]:
    """The tables for these options, and their public part."""
    scenario, shift, intercept = options.scenario, options.shift, options.intercept
    written = [scenario.radar, *([shift.to.radar] if shift and shift.to else [])]
    equipment = Equipment(
        scenario,
        Receiver(written, scenario.jammer, intercept),
        Scoring(options.reward, options.evaluation),
    )

    opening: Sequence[Radar] = [scenario.radar]
    if options.generator:
        opening = generate_radars(scenario, **dict(options.generator))
    shifted: Sequence[Radar] = written[1:]
    if shift and not shift.to:
        source = shift.generator or options.generator or Generator()
        shifted = generate_radars(scenario, **dict(source))
    modes, rows = _compile_radars([*opening, *shifted], options.random_phase)

    constants = aligned_zeros(1, Constants.dtype)
    sizes, places = equipment.sizes[equipment.chosen], equipment.chosen.cumsum() - 1
    for name, value in {
        "receiver": equipment.receiver.compiled(),
        "full_jsr": equipment.full_jsr,
        "rounds": options.rounds,
        "start_mode": NONE if options.start_mode == "random" else options.start_mode,
        "radar_modes": len(scenario.radar.modes),
        "opening": (0, len(opening)),
        "shifted": (len(opening), len(shifted)),
        "shift_round": shift.round if shift else NONE,
        "action_sizes": np.resize(sizes, len(places)),
        "ratio_places": (places * equipment.chosen)[3:],
        "miss": intercept.miss,
        "misidentify": intercept.misidentify,
        "tolerance": options.evaluation.tolerance,
        "labelled": intercept.label,
        "imperfect": intercept.miss > 0 or any(equipment.receiver.errors),
        "effectiveness": options.reward == "effectiveness",
    }.items():
        constants[name] = value
    # Copies, so that nothing done to the public arrays can reach the rules.
    public = equipment.snapped, equipment.flat_actions
    return Tables(constants, modes, rows, *(array.copy() for array in public)), equipment


def _transitions(radar: Radar) -> Iterator[tuple[int, int, int, int, int]]:
    """Each mode's number and level, and where it goes on escalating, retreating and holding."""
    starts = np.cumsum([0, *(len(level.modes) for level in radar.levels)]).tolist()
    top = len(radar.levels) - 1
    for level in range(top + 1):
        for number in range(starts[level], starts[level + 1]):
            up = starts[level + 1] if level < top else number
            down = starts[level - 1] if level > 0 else number
            yield number, level, up, down, min(number + 1, starts[level + 1] - 1)


def _compile_radars(radars: Sequence[Radar], random_phase: bool) -> tuple[Any, Any]:
    modes, blocks, first_row = [], [], 0
    for radar in radars:
        thresholds_db = radar.escalate_above_sjr_db, radar.retreat_below_sjr_db
        thresholds = [math.pow(10, -sjr_db / 10) for sjr_db in thresholds_db]
        for mode, (number, level, *moves) in zip(radar.modes, _transitions(radar), strict=True):
            rows, phases = _mode_rows(mode, radar.levels[level].dwell_ms, random_phase)
            rows["next"] += first_row
            jitter = tuple(spread(getattr(mode, name)) for name in PARAMETERS)
            jitters_shape = any(map(spread, (mode.bandwidth_mhz, mode.width_us, mode.power_kw)))
            cost = level / max(1, len(radar.levels) - 1)
            modes.append(
                (jitter, cost, *thresholds, number, level, *moves, first_row, phases, jitters_shape)
            )
            blocks.append(rows)
            first_row += len(rows)
            if first_row > MAX_ROWS:
                raise InputError(f"the radars' cycles are past the limit of {MAX_ROWS:,} pulses")
    return np.array(modes, ModeRow.dtype), np.concatenate(blocks)


def _mode_rows(mode: Mode, dwell_ms: float, random_phase: bool) -> tuple[Array, int]:
    """As much of the mode's joint cycle as a round can reach, and how many rows it can start at."""
    cycles = {name: cycle(getattr(mode, name)) for name in PARAMETERS}
    period = math.lcm(*map(len, cycles.values()))
    phases = min(period, MAX_PULSES) if random_phase else 1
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
    rows["next"] = (places + 1) % len(places)
    rows["pulses"] = pulses[places % len(pulses)]
    return rows, phases
