"""From a scenario and options to the tables, and to a batch of episodes that uses them."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from radarjam_envs.adaptive.effectiveness import INDICATORS, Meter
from radarjam_envs.adaptive.equipment import Equipment, Scoring
from radarjam_envs.adaptive.generator import generate_radars
from radarjam_envs.adaptive.model.radar_tables import RadarTables
from radarjam_envs.adaptive.model.state import RuleMemory, Sim, State, Trace
from radarjam_envs.adaptive.model.tables import Constants, Tables
from radarjam_envs.adaptive.model.user_rules import compile_rules
from radarjam_envs.adaptive.observation import NONE, Receiver
from radarjam_envs.adaptive.options import Generator, Options
from radarjam_envs.adaptive.rules import Rules
from radarjam_envs.adaptive.scenario import Radar
from radarjam_envs.core.arrays import read_only
from radarjam_envs.core.compiling.simd import aligned_zeros
from radarjam_envs.core.settings import InputError

MAX_STATE_BYTES = 2**31


@lru_cache(maxsize=8)
def compile_tables(options: Options) -> tuple[Tables, Equipment]:
    """The tables for these options, and their public part."""
    scenario = options.scenario
    shift = options.shift
    intercept = options.intercept
    written = [scenario.radar, *([shift.to.radar] if shift and shift.to else [])]
    rules = options.rules or Rules()
    receiver = Receiver(written, scenario.jammer, intercept, rules.pulse_ranges)
    scoring = Scoring(
        options.reward, options.evaluation, scenario.jammer.energy_cost, tuple(rules.replaced())
    )
    equipment = Equipment(scenario, receiver, scoring)

    opening: Sequence[Radar] = [scenario.radar]
    if options.generator:
        opening = generate_radars(scenario, **dict(options.generator))
    shifted: Sequence[Radar] = written[1:]
    if shift and not shift.to:
        source = shift.generator or options.generator or Generator()
        shifted = generate_radars(scenario, **dict(source))
    radars = RadarTables(
        [mode.name for mode in equipment.modes], equipment.full_jsr, options.random_phase
    )
    for radar in (*opening, *shifted):
        radars.add(radar)

    constants = aligned_zeros(1, Constants.dtype)
    places = equipment.chosen.cumsum() - 1
    noisy = intercept.miss > 0 or any(receiver.errors)
    for name, value in {
        "receiver": equipment.receiver.compiled(),
        "full_jsr": equipment.full_jsr,
        "rounds": options.rounds,
        "start_mode": NONE if options.start_mode == "random" else options.start_mode,
        "radar_modes": len(scenario.radar.modes),
        "opening": (0, len(opening)),
        "shifted": (len(opening), len(shifted)),
        "shift_round": shift.round if shift else NONE,
        "ratio_places": (places * equipment.chosen)[3:],
        "miss": intercept.miss,
        "misidentify": intercept.misidentify,
        "tolerance": options.evaluation.tolerance,
        "labelled": intercept.label,
        "half_window_mhz": math.inf if intercept.window_mhz is None else intercept.window_mhz / 2,
        "noisy": noisy,
        "imperfect": noisy or intercept.window_mhz is not None,
        "cyclic": all(mode.is_cyclic() for radar in (*opening, *shifted) for mode in radar.modes),
        "effectiveness": options.reward == "effectiveness",
    }.items():
        constants[name] = value
    tables = Tables(constants, equipment.snapped, equipment.flat_actions, **radars.arrays())
    return read_only(tables), equipment


def _has_fixed_order(tables: Tables) -> bool:
    usual, if_jammed = tables.rows["next"].T
    return bool((usual == if_jammed).all() and not usual["count"].any())


def new_sim(options: Options, size: int, drawn: bool) -> Sim:
    """`size` episodes that await their first restart."""
    tables = compile_tables(options)[0]
    judged = size if options.reward == "effectiveness" else 0
    windows = judged, options.evaluation.window, len(INDICATORS)
    if 8 * np.prod(windows) > MAX_STATE_BYTES:
        raise InputError(f"evaluation.window × num_envs is past {MAX_STATE_BYTES:,} bytes")
    states = aligned_zeros(size, State.dtype)
    states["done"] = True
    states["held"] = NONE
    # One episode gains too little from special kernels to be worth compiling each kind.
    rules = compile_rules(
        options.rules,
        plain=size > 1 and not (drawn or judged or tables.constants[0].imperfect),
        fixed_order=size > 1 and _has_fixed_order(tables),
    )
    memories = RuleMemory.zeros(size if rules.has_memory else 0)
    traces = Trace.zeros(size if drawn else 0)
    return Sim(rules, tables, states, Meter.zeros(judged), np.zeros(windows), traces, memories)
