"""The channel game's picture and text: channels against time, for the latest steps."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from radarjam_envs.channels.band import TRACE_LENGTH, Band, Sim
from radarjam_envs.core import canvas
from radarjam_envs.core.arrays import Array

_LEFT, _TOP, _CELL_WIDTH, _HEIGHT = 44, 44, 12, 280
_FREE, _BUSY, _SPOILED = "#18202a", "#46505c", "#e8505b"


class Grid(NamedTuple):
    """`[channel, step]`, oldest first: what was on each channel."""

    background: Array
    jammed: Array
    clear: Array
    """A radar was there, and none was spoiled."""
    spoiled: Array


def latest_steps(band: Band, sim: Sim, index: int) -> Grid:
    """The steps that an episode's trace still holds. The game must have a render mode."""
    step = int(sim.states[index].step)
    radars = band.settings.radars.count
    rows = sim.traces[index, np.arange(max(0, step - TRACE_LENGTH), step) % TRACE_LENGTH]
    players = sim.last_moves.shape[1]
    moves, background, spoiled = np.split(rows, [players, players + band.settings.channels], 1)
    used = sim.used[moves] > 0
    clear = used[:, :radars].any(axis=1) & (spoiled == 0)
    return Grid(background.T > 0, used[:, radars:].any(axis=1).T, clear.T, spoiled.T > 0)


def _status(band: Band, sim: Sim, index: int, grid: Grid) -> str:
    settings = band.settings
    used = grid.clear.sum() + grid.spoiled.sum()
    status = f"step {sim.states[index].step}/{settings.steps}"
    status += f"   radars {settings.radars.count}   jammers {settings.jammers.count}"
    return status + (f"   clear {grid.clear.sum() / used:.0%}" if used else "")


def _cells(grid: Grid) -> Array:
    """The plot's pixels. A radar is a bar across its cell, and channel 0 is lowest."""
    colours = canvas.BACKGROUND, _FREE, _BUSY, canvas.JAMMER, canvas.RADAR, _SPOILED
    channels, steps = grid.background.shape
    ground, bars = np.zeros((2, channels, TRACE_LENGTH), np.uint8)
    ground[:, :steps] = np.where(grid.jammed, 3, 1 + grid.background)
    bars[:, :steps] = np.where(grid.spoiled, 5, 4 * grid.clear)
    rows, within = np.divmod(np.arange(_HEIGHT)[::-1] * channels, _HEIGHT)
    in_bar = (abs(within / _HEIGHT - 0.5) < 0.22) | (4 * channels > _HEIGHT)
    plot = np.where(in_bar[:, None] & (bars[rows] > 0), bars[rows], ground[rows])
    plot[(within < channels) & (4 * channels <= _HEIGHT)] = 0
    palette = np.array([ImageColor.getrgb(colour) for colour in colours], np.uint8)
    pixels = palette[plot].repeat(_CELL_WIDTH, axis=1)
    pixels[:, _CELL_WIDTH - 1 :: _CELL_WIDTH] = palette[0]
    return pixels


def draw(band: Band, sim: Sim, index: int) -> Array:
    """An episode's latest steps as an RGB image."""
    grid = latest_steps(band, sim, index)
    image = canvas.blank()
    channels = band.settings.channels
    image.paste(Image.fromarray(_cells(grid)), (_LEFT, _TOP))
    canvas.write(image, _LEFT, 14, _status(band, sim, index, grid), canvas.TEXT, 13)
    canvas.write(image, 2, _TOP - 16, "channel", size=10)
    for channel in range(0, channels, -(-channels // 16)):
        canvas.write(image, 12, _TOP + _HEIGHT * (1 - (channel + 0.5) / channels) - 7, str(channel))
    pen = ImageDraw.Draw(image)
    foot = _TOP + _HEIGHT + 16
    keys = {"radar, clear": canvas.RADAR, "radar, spoiled": _SPOILED, "jamming": canvas.JAMMER}
    for place, (label, colour) in enumerate((keys | {"background": _BUSY}).items()):
        left = _LEFT + 124 * place
        pen.rectangle((left, foot + 2, left + 10, foot + 12), colour)
        canvas.write(image, left + 16, foot, label)
    canvas.write(image, 580, foot, "time →")
    return np.array(image)


def describe(band: Band, sim: Sim, index: int) -> str:
    """An episode's latest steps as text, with a line for each channel."""
    grid = latest_steps(band, sim, index)
    marks = np.select([grid.spoiled, grid.clear, grid.jammed, grid.background], [*"xRJ~"], ".")
    lines = [f"{channel:4} {''.join(row)}" for channel, row in enumerate(marks)]
    key = "R radar, clear   x radar, spoiled   J jamming   ~ background"
    return "\n".join([_status(band, sim, index, grid), *reversed(lines), key]) + "\n"
