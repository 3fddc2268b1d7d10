"""The last round's probe and answer beside the tracker's error, as a picture or as text."""

import numpy as np
from PIL import Image, ImageDraw

from radarjam_envs.core import canvas
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.canvas import write
from radarjam_envs.pap.game import PapGame
from radarjam_envs.pap.model.state import TRACE_LENGTH
from radarjam_envs.pap.model.tracker import tracking_error

_TOP = 84
_BOTTOM = 326


def traced_track(game: PapGame, index: int = 0) -> Array:
    """The latest filter steps, oldest first. The game must have a render mode."""
    steps = int(game.sim.states["round"][index]) * game.settings.tracker.steps
    places = np.arange(max(0, steps - TRACE_LENGTH), steps) % TRACE_LENGTH
    return np.array(game.sim.traces[index, places])


def _errors_m(tracks: Array) -> Array:
    axes = tracks["axes"]
    return np.asarray(np.linalg.norm(axes["position_m"] - axes["estimate_m"], axis=-1))


def _status(game: PapGame, index: int) -> str:
    state = game.sim.states[index]
    return (
        f"round {state.round}/{game.terms.rounds}   radar utility {state.radar_utility:.3f}"
        f"   jammer utility {state.jammer_utility:.3f}"
        f"   tracking error {tracking_error(state.track):.1f} m"
    )


def _signals(game: PapGame, index: int) -> dict[str, Array]:
    sim = game.sim
    probe = sim.probes[index, : game.terms.channels]
    return {"probe": probe, "answer": sim.beta[index], "theta": sim.theta[index]}


def _bars(image: Image.Image, signals: dict[str, Array], theta_max: float) -> None:
    pen = ImageDraw.Draw(image)
    slot = 270 / len(signals["theta"])
    styles = (canvas.RADAR, 1.0), (canvas.JAMMER, 1.0), (canvas.MUTED, theta_max)
    for order, (name, (colour, top)) in enumerate(zip(signals, styles, strict=True)):
        write(image, 30 + 70 * order, _TOP - 30, name, colour, 12)
        for channel, value in enumerate(signals[name].tolist()):
            left = 30 + slot * (channel + 0.28 * order)
            height = (_BOTTOM - _TOP) * value / top
            pen.rectangle([left, _BOTTOM - height, left + 0.24 * slot, _BOTTOM], colour)
    write(image, 140, _BOTTOM + 10, "channel")


def _error_plot(image: Image.Image, tracks: Array, sigma_m: float) -> None:
    expected_m = np.sqrt(3 * tracks["covariance"]["position"])
    errors_m = _errors_m(tracks)
    highest = max(errors_m.max(initial=0.0), expected_m.max(initial=0.0), 3 * sigma_m)
    top_m = 2.0 ** np.ceil(np.log2(highest))
    pen = ImageDraw.Draw(image)
    xs = np.linspace(370, 622, TRACE_LENGTH)
    for share in (0.0, 0.5, 1.0):
        y = _BOTTOM - share * (_BOTTOM - _TOP)
        pen.line([370, y, 622, y], canvas.GRID)
        write(image, 325, y - 7, f"{share * top_m:.4g} m")
    for x, name, curve, colour in (
        (370, "tracking error", errors_m, canvas.GOOD),
        (480, "filter's expectation", expected_m, canvas.RADAR),
    ):
        write(image, x, _TOP - 30, name, colour, 12)
        if len(curve):  # Just after a reset there is none, and Pillow refuses an empty line.
            ys = _BOTTOM - (_BOTTOM - _TOP) * curve / top_m
            pen.line(list(zip(xs.tolist(), ys.tolist(), strict=False)), colour)
    write(image, 440, _BOTTOM + 10, "latest filter steps")


def draw(game: PapGame, index: int) -> Array:
    """An RGB frame."""
    image = canvas.blank()
    write(image, 30, 14, _status(game, index), canvas.TEXT, 13)
    _bars(image, _signals(game, index), game.terms.theta_max)
    _error_plot(image, traced_track(game, index), game.settings.tracker.sigma_m)
    return np.array(image)


def describe(game: PapGame, index: int) -> str:
    """The status, then the probe, the answer and θ by channel."""
    rows = (
        f"{name:7}" + " ".join(f"{value:.3f}" for value in signal)
        for name, signal in _signals(game, index).items()
    )
    return "\n".join([_status(game, index), *rows]) + "\n"
