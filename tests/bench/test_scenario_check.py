import numpy as np
import pytest

from radarjam_bench import scenario_check
from radarjam_envs.adaptive.model.building import compile_tables
from radarjam_envs.adaptive.options import Options
from radarjam_envs.adaptive.planning.cycles import plan_cycles
from radarjam_envs.adaptive.planning.expectations import CannotPlan
from radarjam_envs.adaptive.scenario import Scenario
from support import machine, one_mode

SLIDE = {"slide": {"start": 8000, "step": 1, "stop": 17_999}}


def large(data, modes, jamming_modes, carriers):
    level, jamming = data["radar"]["levels"][0], data["jammer"]["modes"][0]
    level["modes"] *= modes
    jamming["carrier_mhz"] = {"start": 8000, "step": 1, "stop": 7999 + carriers}
    data["jammer"]["modes"] = [jamming | {"name": str(n)} for n in range(jamming_modes)]
    return Scenario.parse(data)


def test_the_longest_cycle_against_the_finest_grid_gets_its_table():
    scenario = large(one_mode(10_000, carrier_mhz=SLIDE, pri_us=1000), 16, 1, 4096)
    assert len(scenario_check.oracle_table(scenario).rows) == 16


def test_a_plan_past_the_oracles_limit_is_refused():
    states = [{"name": str(n), "if_jammed": "0"} for n in range(1000)]
    with pytest.raises(CannotPlan, match="past the limit"):
        scenario_check.oracle_table(large(machine(states), 1, 1, 4096))


@pytest.mark.parametrize("seed", range(20))
def test_the_search_finds_what_trying_every_delay_finds(seed):
    random = np.random.default_rng(seed)
    earliest, width = random.uniform(900, 1100), random.uniform(20, 200)
    latest = earliest + random.uniform(1, 300)
    data = one_mode(carrier_mhz=8500, pri_us={"jitter": [earliest, latest]}, width_us=width)
    grids = {"delay_us": random.integers(700, 1500, 30).tolist(), "width_ratio": [0.5, 1, 3]}
    data["jammer"]["modes"] = [data["jammer"]["modes"][0] | grids]
    tables, equipment = compile_tables(Options(scenario=data))
    choices = equipment.arrays.time.choices
    starts, spans = choices["place"][:, None], width * choices["ratio"][:, None]
    arrivals = earliest + (latest - earliest) * (np.arange(128) + 0.5) / 128
    landed = np.minimum(starts + spans, arrivals + width) - np.maximum(starts, arrivals)
    shares = (landed.clip(0) / spans).mean(axis=1)
    found = plan_cycles(tables, equipment.arrays)[0][0, 0] % len(choices)
    assert shares[found] == pytest.approx(shares.max(), abs=1e-6)
