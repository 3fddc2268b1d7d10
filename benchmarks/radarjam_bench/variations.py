"""Smaller and larger versions of a scenario, for studies of scale."""

from typing import Any

from radarjam_envs.adaptive.scenario import Scenario


def finer_grids(scenario: Scenario, factor: int) -> Scenario:
    """The same scenario with `factor` steps in place of each of the jammer's."""
    data: dict[str, Any] = scenario.model_dump()
    for mode in data["jammer"]["modes"]:
        for axis in ("carrier_mhz", "delay_us"):
            mode[axis]["step"] /= factor
    return Scenario.parse(data)


def enlarged(scenario: Scenario, factor: int) -> Scenario:
    """`factor` times the modes, the dwell and the grids."""
    data: dict[str, Any] = finer_grids(scenario, factor).model_dump()
    for level in data["radar"]["levels"]:
        level |= {"dwell_ms": factor * level["dwell_ms"], "modes": factor * level["modes"]}
    return Scenario.parse(data)


def tiny(scenario: Scenario) -> Scenario:
    """One radar mode with rounds of a few pulses, and one jamming mode with four actions."""
    data: dict[str, Any] = scenario.model_dump()
    level, mode = data["radar"]["levels"][0], data["jammer"]["modes"][0]
    data["radar"]["levels"] = [
        level | {"dwell_ms": level["dwell_ms"] / 10, "modes": level["modes"][:1]}
    ]
    data["jammer"]["modes"] = [mode | {"carrier_mhz": [8500, 9500], "delay_us": [1100, 1300]}]
    return Scenario.parse(data)
