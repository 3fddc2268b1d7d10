"""Draw docs/images/problem.png, the tutorial's picture, from three steps of `Pulse-v0`."""

from pathlib import Path

import gymnasium as gym
from matplotlib.patches import Rectangle

from radarjam_bench.figures import new_figure
from radarjam_envs.adaptive.scenario import load_scenario
from radarjam_envs.adaptive.worlds.rendering import boxes, traced_pulses

RADAR, JAMMER, JAMMER_FILL = "#0072b2", "#b87700", "#fbe3b0"
CARRIERS_MHZ, PRIS_US = [9000, 9000, 9500, 8500], [800, 900, 1100, 1000]
AIMS = (9000, 800), (9500, 1200), (9500, 900)
VERDICTS = "a hit", "late", "wrong carrier"

scenario = load_scenario("paper").model_dump()
search = scenario["radar"]["levels"][0]["modes"][0]
search |= {
    "carrier_mhz": {"stagger": CARRIERS_MHZ},
    "pri_us": {"stagger": PRIS_US},
    "width_us": 200,
}
env = gym.make("RadarJam/Pulse-v0", scenario=scenario, render_mode="ansi")
env.reset(seed=0)
equipment = env.unwrapped.equipment
covers = [env.step(equipment.from_physical("spot", *aim))[4]["cover"] for aim in AIMS]
radar, jamming = (each.tolist() for each in boxes(traced_pulses(env.unwrapped.game)))
first = [0, CARRIERS_MHZ[0] - 50, 200, CARRIERS_MHZ[0] + 50]

figure, (axes,) = new_figure(height=4.2)
figure.set_figwidth(9)
for corners, style in (
    (jamming, {"facecolor": JAMMER_FILL, "edgecolor": JAMMER, "label": "your jamming"}),
    ([first, *radar], {"facecolor": RADAR, "label": "the radar's pulse"}),
):
    for start, low, end, high in corners:
        axes.add_patch(Rectangle((start, low), end - start, high - low, zorder=2, **style))


def span(start_us: float, end_us: float, height_mhz: float, text: str, colour: str) -> None:
    arrow = {"arrowstyle": "<->", "color": colour, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", (start_us, height_mhz), (end_us, height_mhz), arrowprops=arrow)
    axes.text((start_us + end_us) / 2, height_mhz - 25, text, color=colour, ha="center", va="top")


span(0, radar[0][0], 8760, "PRI: the radar chooses it", RADAR)
span(0, jamming[0][0], 8580, "delay: you choose it", JAMMER)
axes.text(100, 9080, "you only listen\nto the first pulse", ha="center", va="bottom")
for (start, _, end, high), verdict, cover in zip(jamming, VERDICTS, covers, strict=True):
    axes.text((start + end) / 2, high + 30, f"{verdict}\ncover {cover:.0%}", ha="center")
axes.set(xlim=(-300, 3650), ylim=(8350, 9900), xlabel="time (µs)", ylabel="frequency (MHz)")
axes.grid(False)
axes.legend(handles=[axes.patches[-1], axes.patches[0]], loc="upper left", frameon=False)
figure.savefig(Path(__file__).parent.parent / "docs/images/problem.png")
