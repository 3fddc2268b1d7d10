"""The picture of the latest pulses."""

import numpy as np
import pytest
from PIL import ImageColor

from radarjam_envs.adaptive.worlds import rendering
from radarjam_envs.core import canvas
from support import make, one_mode


def pixels(frame, colour):
    """How many pixels of the panels, above the captions and the legend, have a colour."""
    return np.all(frame[60:314] == ImageColor.getrgb(colour), axis=2).sum()


@pytest.mark.parametrize(
    ("carrier_mhz", "delay_us", "verdict"),
    [
        (8500, 1100, "100% hit"),
        (8500, 1200, "17% hit"),  # The last 20 µs of a pulse that lasts from 1100 to 1220.
        (8500, 800, "too early"),
        (8500, 1500, "too late"),
        (9500, 1100, "off carrier"),
    ],
)
def test_a_pulse_is_large_and_says_what_became_of_it(carrier_mhz, delay_us, verdict):
    scenario = one_mode(carrier_mhz=8500, pri_us=1100, width_us=120)
    env = make("Pulse", scenario=scenario, render_mode="rgb_array")
    env.reset(seed=0)
    env.step(env.unwrapped.equipment.from_physical("spot", carrier_mhz, delay_us))
    frame, pulses = env.render(), rendering.traced_pulses(env.unwrapped.game)
    (radar,), (jamming,) = rendering.boxes(pulses)
    assert rendering._verdict(pulses[0], radar, jamming)[0] == verdict
    covered, clear = pixels(frame, rendering._COVERED), pixels(frame, canvas.RADAR)
    assert covered + clear > 300
    assert covered / (covered + clear) == pytest.approx(pulses[0]["cover"], abs=0.1)
    assert pixels(frame, canvas.JAMMER) > 0


@pytest.mark.parametrize("mode", ["rgb_array", "ansi"])
def test_line_breaks_and_control_characters_in_a_name_are_drawn_as_spaces(mode):
    frames = []
    for name in ("a\nb\x1bc\u2029d", "a b c d"):
        scenario = one_mode()
        scenario["radar"]["levels"][0]["name"] = name
        env = make("Pulse", scenario=scenario, render_mode=mode)
        env.reset(seed=0)
        frames.append(env.render())
    assert np.array_equal(*frames)
