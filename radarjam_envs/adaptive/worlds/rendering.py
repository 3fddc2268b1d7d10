"""The latest radar and jamming pulses on the time-frequency plane, as a picture or as text."""

from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from radarjam_envs.adaptive.model.link import FLOOR_DB
from radarjam_envs.adaptive.model.state import TRACE_LENGTH
from radarjam_envs.core import canvas
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.canvas import write

SHOWN = 7
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 626, 62, 332


def traced_pulses(world: Any, index: int = 0, count: int = TRACE_LENGTH) -> Array:
    """The latest scored pulses, oldest first. The world must have a render mode."""
    trace = world.sim.traces[index]
    places = np.arange(max(0, trace["count"] - count), trace["count"]) % TRACE_LENGTH
    return np.array(trace["pulses"][places])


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


def _state_name(world: Any, now: Any) -> str:
    """ ", state …" in a mode that is a state machine."""
    options, mode = world.options, world.sim.tables.modes[now["mode"]]
    place, shift = int(now["row"] - mode["first_row"]), options.shift
    radar, generator = options.scenario.radar, options.generator
    if shift and now["round"] >= shift.round:
        radar, generator = (
            (shift.to.radar, None) if shift.to else (None, shift.generator or generator)
        )
    if generator and generator.states:
        return f", state {place if place < generator.states else 'erratic'}"
    states = radar.modes[mode["number"]].states if radar and not generator else ()
    return f", state {states[place].name}" if states else ""


def _status(world: Any, index: int, pulses: Array) -> tuple[int, str, str, str]:
    """The threat level, and lines about the radar, the jammer and the score."""
    state = world.sim.states[index]
    now = pulses[-1] if len(pulses) else state
    mode, options = world.sim.tables.modes[now["mode"]], world.options
    level = options.scenario.radar.levels[mode["level"]]
    jamming = world.equipment.modes[now["jamming"]["mode"]].name if len(pulses) else "listening"
    jsr_db = state["last_jsr_db"]
    last = "-" if state["round"] == 0 else f"{max(jsr_db, FLOOR_DB):.2f} dB"
    return (
        int(mode["level"]),
        f"threat {mode['level']}: {level.name}, mode {mode['number']}{_state_name(world, now)}",
        f"jammer: {jamming}",
        f"round {now['round'] + 1}/{options.rounds}   last round's JSR {last}",
    )


def _axes(image: Image.Image, low_mhz: float, high_mhz: float, span_us: float) -> None:
    pen = ImageDraw.Draw(image)
    for share in np.linspace(0, 1, 5).tolist():
        y, x = _BOTTOM - share * (_BOTTOM - _TOP), _LEFT + share * (_RIGHT - _LEFT)
        pen.line([_LEFT, y, _RIGHT, y], canvas.GRID)
        write(image, 10, y - 7, f"{low_mhz + share * (high_mhz - low_mhz):.5g}")
        write(image, min(x - 8, _RIGHT - 40), _BOTTOM + 3, f"{share * span_us / 1000:.3g} ms")
    write(image, 10, _TOP - 22, "MHz")
    legend = (
        ("radar pulse", canvas.RADAR),
        ("not heard", canvas.MUTED),
        ("jamming", canvas.JAMMER),
        ("overlap", canvas.GOOD),
    )
    for place, (label, colour) in enumerate(legend):
        x = 150 + 100 * place
        pen.rectangle([x, 353, x + 8, 361], colour)
        write(image, x + 14, 350, label)


def draw(world: Any, index: int) -> Array:
    """An RGB frame."""
    pulses = traced_pulses(world, index, SHOWN)
    low_mhz, high_mhz = world.equipment.receiver.ranges["carrier_mhz"]
    span_us = (SHOWN + 0.25) * world.equipment.receiver.ranges["pri_us"][1] * 0.9
    radar, jamming = boxes(pulses)
    span_us = max(span_us, radar[:, 2].max(initial=0.0))
    image = canvas.blank()
    _axes(image, low_mhz, high_mhz, span_us)

    pen = ImageDraw.Draw(image)
    both = np.hstack([np.maximum(radar, jamming)[:, :2], np.minimum(radar, jamming)[:, 2:]])
    for corners, fill, outline in (
        (jamming[pulses["jamming"]["power_kw"] > 0], canvas.JAMMER_FILL, canvas.JAMMER),
        (radar[~pulses["missed"]], canvas.RADAR, None),
        (radar[pulses["missed"]], canvas.MUTED, None),
        (both[pulses["cover"] > 1e-9], canvas.GOOD, None),
    ):
        xs = np.interp(corners[:, [0, 2]], [0, span_us], [_LEFT, _RIGHT]).tolist()
        ys = np.interp(corners[:, [3, 1]], [low_mhz, high_mhz], [_BOTTOM, _TOP]).tolist()
        for (left, right), (top, bottom) in zip(xs, ys, strict=True):
            pen.rectangle([left, top, right, bottom], fill, outline)

    threat, radar_line, jammer_line, score_line = _status(world, index, pulses)
    levels = len(world.options.scenario.radar.levels)
    for level in range(levels):
        left = _LEFT + 64 * level / levels
        colour = "#d55e00" if level <= threat else canvas.GRID
        pen.rectangle([left, 12, left + 48 / levels, 24], colour)
    write(image, _LEFT + 70, 9, radar_line, canvas.RADAR, 13)
    write(image, 470, 32, jammer_line, canvas.JAMMER, 13)
    write(image, _LEFT + 70, 32, score_line, canvas.TEXT, 13)
    return np.array(image)


def describe(world: Any, index: int) -> str:
    """The status, then a line a pulse: `R` is the radar's band, `-` the jamming and `#` both."""
    pulses = traced_pulses(world, index, SHOWN)
    low_mhz, high_mhz = world.equipment.receiver.ranges["carrier_mhz"]
    edges = np.linspace(low_mhz, high_mhz, 41)
    lines = ["   ".join(_status(world, index, pulses)[1:])]
    for pulse, *bands in zip(pulses, *boxes(pulses), strict=True):
        radar, jamming = ((band[1] < edges[1:]) & (band[3] > edges[:-1]) for band in bands)
        cells = "".join(
            " -R#"[cell] for cell in 2 * radar + (jamming & (pulse["jamming"]["power_kw"] > 0))
        )
        lines.append(
            f"{pulse['number']:4d} |{cells}| PRI {pulse['pulse']['pri_us']:6.0f} us"
            f"  delay {pulse['jamming']['delay_us']:6.0f} us  cover {pulse['cover']:.2f}"
            + (
                f"  power {pulse['jamming']['power_kw']:.3g} kW"
                if world.equipment.chosen[-1]
                else ""
            )
            + ("  not heard" if pulse["missed"] else "")
        )
    return "\n".join(lines) + "\n"
