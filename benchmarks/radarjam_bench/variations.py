"""A larger version of a scenario, for studies of scale."""

from radarjam_envs.adaptive.scenario import Scenario


def finer_grids(scenario: Scenario, factor: int) -> Scenario:
    """The same scenario with `factor` steps in place of each of the jammer's."""
    data = scenario.model_dump()
    for mode in data["jammer"]["modes"]:
        for axis in ("carrier_mhz", "delay_us"):
            mode[axis]["step"] /= factor
    return Scenario.parse(data)
