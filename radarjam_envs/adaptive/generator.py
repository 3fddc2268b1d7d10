"""Seeded radars that a jammer has never met, each of which it can beat."""

import math
import zlib
from functools import lru_cache
from typing import Any

import numpy as np

from radarjam_envs.adaptive.model.link import full_overlap_offsets
from radarjam_envs.adaptive.modes import OUTCOMES
from radarjam_envs.adaptive.observation import MIN_RUN_CAP, Receiver
from radarjam_envs.adaptive.options import Generator, Intercept
from radarjam_envs.adaptive.scenario import Mode, Radar, Scenario
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.settings import InputError

MAX_GENERATED_MODES = 32_768
MAX_GENERATED_STATES = 262_144

ERRATIC_PULSES = 10
"""For how long, on average, a wary radar stays erratic."""

_KINDS = ("reside", "slide", "stagger")


def generate_radars(scenario: Scenario, **settings: object) -> tuple[Radar, ...]:
    """The radars that `generator=settings` draws from.

    They keep the scenario's levels, dwells and thresholds. Every pulse lies where one jamming
    mode can put all of its effect on it. Without `states` and `successors`, the oracle so drives
    each of them to its lowest level.
    """
    return _generate(scenario, Generator.parse(settings))


@lru_cache(maxsize=8)
def _generate(scenario: Scenario, settings: Generator) -> tuple[Radar, ...]:
    if settings.count * len(scenario.radar.modes) > MAX_GENERATED_MODES:
        raise InputError(f"generator.count: past the limit of {MAX_GENERATED_MODES:,} modes in all")
    if settings.count * len(scenario.radar.modes) * (settings.states or 0) > MAX_GENERATED_STATES:
        raise InputError(
            f"generator.count × states: past the limit of {MAX_GENERATED_STATES:,} states in all"
        )
    designer = _Designer(scenario, settings)
    radars: dict[str, dict[str, object]] = {}
    for _ in range(100 + 20 * settings.count):
        radar = designer.radar()
        # A radar's content decides its split, so no seed or difficulty can put it in both.
        if zlib.crc32((content := repr(radar)).encode()) % 2 == (settings.split == "test"):
            radars[content] = radar
        if len(radars) == settings.count:
            return tuple(map(Radar.parse, radars.values()))
    raise InputError(f"generator.count: this scenario has only {len(radars)} distinct radars")


class _Designer:
    """Draws radars whose every pulse one of the jammer's strong modes can cover."""

    def __init__(self, scenario: Scenario, settings: Generator) -> None:
        self.template = scenario.radar
        self.settings = settings
        self.jamming_modes = [mode.name for mode in scenario.jammer.modes]
        self.random = np.random.default_rng([settings.seed, settings.split == "test"])
        self.ranges = Receiver([scenario.radar], scenario.jammer, Intercept()).ranges
        needed_jsr = math.pow(10, -scenario.radar.retreat_below_sjr_db / 10)
        self.strong_grids = [
            mode.grids()[:4]
            for mode in scenario.jammer.modes
            if scenario.link.gain() * mode.full_share() > needed_jsr * (1 + 1e-6)
        ]
        if not self.strong_grids:
            raise InputError("generator: no jamming mode can reach retreat_below_sjr_db")
        self.steady = {mode: _kept_from(mode) for mode in scenario.radar.modes}

    def radar(self) -> dict[str, object]:
        """The data of one more radar."""
        levels = [
            dict(level)
            | {"modes": [self._mode(self.steady[mode]) | self._switching() for mode in level.modes]}
            for level in self.template.levels
        ]
        given = {key: value for key, value in self.template if value is not None}
        return given | {"levels": levels}

    def _mode(self, steady: dict[str, Any]) -> dict[str, object]:
        grids = self.strong_grids[self.random.integers(len(self.strong_grids))]
        carriers, delays, bandwidth_ratios, width_ratios = grids
        if self.settings.states:
            return steady | self._machine(self.settings.states, carriers, delays)
        room_mhz = full_overlap_offsets(False, bandwidth_ratios[0], steady["bandwidth_mhz"])
        room_us = full_overlap_offsets(True, width_ratios[0], steady["width_us"])
        return steady | {
            "carrier_mhz": self._pattern("carrier_mhz", carriers, *room_mhz),
            "pri_us": self._pattern("pri_us", delays, *room_us),
        }

    def _switching(self) -> dict[str, object]:
        """For each jamming mode, one draw of the next mode, however the round has gone."""
        modes = len(self.template.modes)
        under = {}
        for name in self.jamming_modes if self.settings.successors else ():
            numbers = self.random.permutation(modes)[: self.settings.successors].tolist()
            weights = self.random.dirichlet(np.ones(len(numbers))).tolist()
            under[name] = dict.fromkeys(OUTCOMES, tuple(zip(numbers, weights, strict=True)))
        return {"under": under} if under else {}

    def _machine(self, size: int, carriers: Array, delays: Array) -> dict[str, object]:
        """A ring of states on the jammer's grid. Jamming a wary one leads to the erratic state."""
        random = self.random
        slip = self.settings.slip
        names = list(map(str, range(size)))
        slips = (np.arange(size) + 1 + random.integers(1, size, size)) % size
        wary = random.permutation(size) < round(self.settings.wariness * size)
        pulses = zip(
            random.choice(carriers, size).tolist(),
            random.choice(delays, size).tolist(),
            strict=True,
        )
        states: list[dict[str, object]] = []
        for number, (carrier_mhz, pri_us) in enumerate(pulses):
            states.append({"name": names[number], "carrier_mhz": carrier_mhz, "pri_us": pri_us})
            if slip:
                states[-1]["next"] = {
                    names[(number + 1) % size]: 1 - slip,
                    names[slips[number]]: slip,
                }
            if wary[number]:
                states[-1]["if_jammed"] = "erratic"
        if wary.any():
            anywhere = {
                "carrier_mhz": {"choice": carriers.tolist()},
                "pri_us": {"choice": delays.tolist()},
            }
            back = dict.fromkeys(names, 1) | {"erratic": (ERRATIC_PULSES - 1) * size}
            states.append({"name": "erratic", **anywhere, "next": back})
        return {"states": states}

    def _pattern(self, name: str, grid: Array, below: float, above: float) -> dict[str, object]:
        """A pattern within `below` and `above` of grid points. Harder ones are longer."""
        random = self.random
        difficulty = self.settings.difficulty
        length = int(random.integers(2, 3 + round(6 * difficulty)))
        kind = "jitter" if random.random() < difficulty / 4 else _KINDS[random.integers(3)]
        if kind == "slide":
            first = random.integers(max(1, len(grid) - length + 1))
            points = grid[first : first + length][:: 1 if random.random() < 0.5 else -1]
        else:
            points = grid[random.integers(len(grid), size=1 if kind == "jitter" else length)]
        offsets = (0.25 + 0.75 * difficulty) * random.uniform(below, above, size=2)
        values = np.clip(points + offsets[:, None], *self.ranges[name]).round(3).tolist()
        if kind == "jitter":
            return {"jitter": sorted([values[0][0], values[1][0]])}
        if kind == "reside":
            longest = 2 + round((MIN_RUN_CAP - 4) * difficulty)
            stays = random.integers(2, longest + 1, size=length).tolist()
            return {"reside": list(zip(values[0], stays, strict=True))}
        return {"stagger": values[0]}  # A slide too, since a grid's steps need not be even.


def _kept_from(mode: Mode) -> dict[str, Any]:
    """What a generated mode keeps: the middle of each size, and any switching of its own."""
    sizes = {name: sum(mode.extent(name)) / 2 for name in ("bandwidth_mhz", "width_us", "power_kw")}
    return sizes | {key: getattr(mode, key) for key in (*OUTCOMES, "under") if getattr(mode, key)}
