"""The latest radar and jamming pulses in time and frequency, as a picture or as text.

A radar is silent for most of the time, so the picture has a close-up of each pulse.
"""

import math
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageDraw

from radarjam_envs.adaptive.model.link import FLOOR_DB
from radarjam_envs.adaptive.model.state import TRACE_LENGTH, State, TracedPulse
from radarjam_envs.adaptive.options import Generator
from radarjam_envs.adaptive.worlds.base import AdaptiveGame
from radarjam_envs.core import canvas
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.canvas import write

SHOWN = 7
_LEFT = 58
_RIGHT = 626
_TOP = 62
_BOTTOM = 312
_PANEL_WIDTH = (_RIGHT - _LEFT) / SHOWN
_PANEL_GAP = 3
_PANEL = "#182029"
_COVERED = "#2fd39a"
_ALARM = "#ff7a45"
_PULSE_WIDTHS_IN_A_PANEL = 3.5

_Box: TypeAlias = list[float]
"""A row of `boxes`."""


def traced_pulses(game: AdaptiveGame, index: int = 0, count: int = TRACE_LENGTH) -> Array:
    """The latest scored pulses, oldest first. The game must have a render mode."""
    trace = game.sim.traces[index]
    places = np.arange(max(0, trace.count - count), trace.count) % TRACE_LENGTH
    return np.array(trace.pulses[places])


def boxes(pulses: Array) -> tuple[Array, Array]:
    """The radar's and the jammer's pulses as rows of start µs, low MHz, end µs and high MHz."""

    def corners(start_us: Array, signal: Array) -> Array:
        low_mhz = signal["carrier_mhz"] - signal["bandwidth_mhz"] / 2
        ends = start_us + signal["width_us"], low_mhz + signal["bandwidth_mhz"]
        return np.stack([start_us, low_mhz, *ends], axis=1)

    radar = pulses["pulse"]
    arrivals_us = radar["pri_us"].cumsum()
    jam_starts_us = arrivals_us - radar["pri_us"] + pulses["jamming"]["delay_us"]
    return corners(arrivals_us, radar), corners(jam_starts_us, pulses["jamming"])


def _state_name(game: AdaptiveGame, now: State | TracedPulse) -> str:
    """The words that name the state, in a mode that is a state machine, and otherwise none."""
    options = game.options
    mode = game.sim.tables.modes[now.mode]
    place = int(now.row - mode.first_row)
    shift = options.shift
    radar = options.scenario.radar
    generator = options.generator
    if shift and now.round >= shift.round and shift.to:
        radar = shift.to.radar
        generator = None
    elif shift and now.round >= shift.round:
        generator = shift.generator or generator or Generator()
    if generator and generator.states:
        return f", state {place if place < generator.states else 'erratic'}"
    states = () if generator else radar.modes[mode.number].states
    return f", state {states[place].name}" if states else ""


def _status(game: AdaptiveGame, index: int, pulses: Array) -> tuple[int, str, str, str]:
    """The threat level, and lines about the radar, the jammer and the score."""
    state = game.sim.states[index]
    now = pulses[-1] if len(pulses) else state
    mode = game.sim.tables.modes[now.mode]
    options = game.options
    level = options.scenario.radar.levels[mode.level]
    jamming = game.equipment.modes[pulses[-1].jamming.mode].name if len(pulses) else "listening"
    jsr_db = state.last_jsr_db
    last = "-" if state.round == 0 else f"{max(jsr_db, FLOOR_DB):.2f} dB"
    return (
        int(mode.level),
        f"threat {mode.level}: {level.name}, mode {mode.number}{_state_name(game, now)}",
        f"jammer: {jamming}",
        f"round {now.round + 1}/{options.rounds}   last round's JSR {last}",
    )


def _frequency_ticks(game: AdaptiveGame, index: int) -> tuple[float, ...]:
    """Round numbers that span the whole trace, so that the axis seldom moves between frames."""
    pulses = traced_pulses(game, index)
    radar, jamming = boxes(pulses)
    edges = np.vstack([radar, jamming[pulses["jamming"]["power_kw"] > 0]])[:, 1::2]
    if not edges.size:
        edges = np.array(game.equipment.receiver.ranges["carrier_mhz"])
    least_step = max(np.ptp(edges), 1e-6 * edges.max()) / 6
    decade = 10.0 ** math.floor(math.log10(least_step))
    step = next(each * decade for each in (1, 2, 5, 10, 20) if each * decade >= least_step)
    return tuple((step * np.arange(edges.min() // step, edges.max() // step + 2)).tolist())


def _verdict(pulse: TracedPulse, radar: _Box, jamming: _Box) -> tuple[str, str]:
    """What became of a pulse, and the colour to say it in."""
    if pulse.jamming.power_kw == 0:
        return "let through", canvas.MUTED
    if pulse.cover > 1e-9:
        return f"{pulse.cover:.0%} hit", _COVERED
    if jamming[1] >= radar[3] or jamming[3] <= radar[1]:
        return "off carrier", _ALARM
    return "too early" if jamming[0] < radar[0] else "too late", _ALARM


@lru_cache(maxsize=8)
def _empty_panels(ticks_mhz: tuple[float, ...]) -> Image.Image:
    image = canvas.blank()
    pen = ImageDraw.Draw(image)
    pen.rectangle([_LEFT, _TOP, _RIGHT, _BOTTOM], _PANEL)
    for tick, y in zip(ticks_mhz, np.linspace(_BOTTOM, _TOP, len(ticks_mhz)).tolist(), strict=True):
        pen.line([_LEFT, y, _RIGHT, y], canvas.GRID)
        write(image, 10, y - 7, f"{tick:.6g}")
    for place in range(1, SHOWN):
        x = _LEFT + place * _PANEL_WIDTH
        pen.line([x, _TOP, x, _BOTTOM], canvas.BACKGROUND, _PANEL_GAP)
    write(image, 10, _TOP - 24, "MHz")
    write(image, _LEFT, 348, "a close-up of each pulse in time")
    for x, label, colour in (
        (270, "radar pulse", canvas.RADAR),
        (370, "not heard", canvas.MUTED),
        (460, "jamming", canvas.JAMMER),
        (545, "covered", _COVERED),
    ):
        pen.rectangle([x, 351, x + 8, 359], colour)
        write(image, x + 14, 348, label)
    return image


def _scaled(value: float, low: float, high: float, start: float, end: float) -> float:
    """Where `value` falls between two pixels, which stand for `low` and `high`."""
    return start + (end - start) * min(max((value - low) / (high - low), 0.0), 1.0)


def _draw_pulse(
    image: Image.Image,
    place: int,
    pulse: TracedPulse,
    radar: _Box,
    jamming: _Box,
    ticks_mhz: tuple[float, ...],
) -> None:
    """One panel, centred on the radar's pulse. Jamming outside its time shows at the edge."""
    pen = ImageDraw.Draw(image)
    left = _LEFT + place * _PANEL_WIDTH
    middle_us = (radar[0] + radar[2]) / 2
    reach_us = float(pulse.pulse.width_us) * _PULSE_WIDTHS_IN_A_PANEL / 2
    across = left + _PANEL_GAP + 1, left + _PANEL_WIDTH - _PANEL_GAP - 1

    def box(corners: _Box, fill: str, outline: str | None = None) -> None:
        x0, x1 = (_scaled(us - middle_us, -reach_us, reach_us, *across) for us in corners[::2])
        y1, y0 = (_scaled(mhz, ticks_mhz[0], ticks_mhz[-1], _BOTTOM, _TOP) for mhz in corners[1::2])
        edge = 2 if outline else 0
        pen.rectangle([x0 - edge, y0 - edge, x1 + edge, y1 + edge], fill, outline, edge)

    if pulse.jamming.power_kw > 0:
        box(jamming, canvas.JAMMER_FILL, canvas.JAMMER)
    box(radar, canvas.MUTED if pulse.missed else canvas.RADAR)
    if pulse.cover > 1e-9:
        box([*map(max, radar[:2], jamming[:2]), *map(min, radar[2:], jamming[2:])], _COVERED)
    write(image, left + 8, _BOTTOM + 3, *_verdict(pulse, radar, jamming), 12)
    write(image, left + 8, _BOTTOM + 19, f"PRI {pulse.pulse.pri_us:.4g} µs", size=10)


def draw(game: AdaptiveGame, index: int) -> Array:
    """An RGB frame."""
    pulses = traced_pulses(game, index, SHOWN)
    ticks_mhz = _frequency_ticks(game, index)
    image = _empty_panels(ticks_mhz).copy()
    corners = (each.tolist() for each in boxes(pulses))
    for place, (pulse, radar, jamming) in enumerate(zip(pulses, *corners, strict=True)):
        _draw_pulse(image, place, pulse, radar, jamming, ticks_mhz)

    threat, radar_line, jammer_line, score_line = _status(game, index, pulses)
    pen = ImageDraw.Draw(image)
    levels = len(game.options.scenario.radar.levels)
    for level in range(levels):
        left = _LEFT + 64 * level / levels
        pen.rectangle(
            [left, 12, left + 48 / levels, 24], _ALARM if level <= threat else canvas.GRID
        )
    write(image, _LEFT + 70, 9, radar_line, canvas.RADAR, 13)
    write(image, 470, 32, jammer_line, canvas.JAMMER, 13)
    write(image, _LEFT + 70, 32, score_line, canvas.TEXT, 13)
    return np.array(image)


def describe(game: AdaptiveGame, index: int) -> str:
    """The status, then a line a pulse: `R` is the radar's band, `-` the jamming and `#` both."""
    pulses = traced_pulses(game, index, SHOWN)
    low_mhz, high_mhz = game.equipment.receiver.ranges["carrier_mhz"]
    edges = np.linspace(low_mhz, high_mhz, 41)
    lines = [canvas.one_line("   ".join(_status(game, index, pulses)[1:]))]
    for pulse, *bands in zip(pulses, *boxes(pulses), strict=True):
        power_kw = pulse.jamming.power_kw
        radar, jamming = ((band[1] < edges[1:]) & (band[3] > edges[:-1]) for band in bands)
        cells = "".join(" -R#"[cell] for cell in 2 * radar + (jamming & (power_kw > 0)))
        lines.append(
            f"{pulse.number:4d} |{cells}| PRI {pulse.pulse.pri_us:6.0f} us"
            f"  delay {pulse.jamming.delay_us:6.0f} us  cover {pulse.cover:.2f}"
            + (f"  power {power_kw:.3g} kW" if game.equipment.chosen[-1] else "")
            + ("  not heard" if pulse.missed else "")
        )
    return "\n".join(lines) + "\n"
