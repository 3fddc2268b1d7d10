import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import radarjam_agents as agents
from radarjam_envs.adaptive.indexing import TableIndex
from radarjam_envs.adaptive.wrappers import PhysicalObservation, TabularObservation
from support import Constant, episode, make, make_vec, physical


def test_fields_through_a_round_and_into_the_next():
    env = PhysicalObservation(make("Pulse", rounds=2))
    start = env.reset(seed=0)[0]
    assert (start["round_start"], start["jamming_mode"], start["pulses"]) == (1, -1, 1)
    steps = episode(env, Constant([0, 1, 3]))
    seen = [step[0] for step in steps]
    assert [each["carrier_run"] for each in seen[:7]] == [2, 3, 4, 5, 1, 2, 3]
    assert [each["pri_us"] for each in seen[:3]] == pytest.approx([1320, 1470, 1100])
    # Only pulse 3 has a PRI of 1100 µs on 8500 MHz, once in each cycle of 15, and so has pulse 0.
    assert [each["round_result"] for each in seen[:4]] == pytest.approx(
        [0, 0, 1 / 3, 1 / 4], abs=0.1
    )
    opening = {key: float(value) for key, value in seen[59].items()}
    expected = {
        "round_start": 1,
        "mode": 2,
        "level": 1,
        "carrier_mhz": 8800,
        "scored_carrier_mhz": 8500,
        "scored_pri_us": 1100,
        "frequency_overlap": 1,
        "time_overlap": 1,
        "carrier_run": 1,
        "jamming_mode": -1,
        "last_jamming_mode": 0,
        "round_result": 0,
        "last_duration_ms": 20 * (1.1 + 1.32 + 1.47) + 1.1,
        "last_result": 10 ** (steps[59][4]["round_jsr_db"] / 10) / (2 * np.pi),
    }
    assert {key: opening[key] for key in expected} == pytest.approx(expected, rel=1e-5)


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped version")
@pytest.mark.parametrize("wrapper", [PhysicalObservation, TabularObservation])
def test_wrappers_pass_check_env(wrapper):
    check_env(wrapper(make("Pulse", start_mode="random")), skip_render_check=True)


def test_the_table_index_follows_its_stated_bins():
    env = make("Pulse", start_mode=7, rounds=6)
    index = TableIndex(env.equipment, ["mode", "carrier_mhz", "pri_run"])
    assert index.bins["carrier_mhz"] == (7000, 500, 15)
    assert index.size == 9 * 15 * 9  # Mode -1 is the lack of a label.
    for observation, *_ in episode(env, agents.make("oracle", env)):
        seen = physical(env, observation)
        carrier = round((seen["carrier_mhz"] - 7000) / 500)
        mode = seen["mode"] - index.bins["mode"].first
        assert index(observation) == (mode * 15 + carrier) * 9 + seen["pri_run"]


def test_a_batch_converts_to_physical_units():
    envs = make_vec("Pulse", 3, start_mode=3)
    seen = physical(envs, envs.reset(seed=0)[0])
    assert seen["mode"].tolist() == [3, 3, 3]
    assert seen["carrier_mhz"] == pytest.approx([9800] * 3)


def test_text_rendering_marks_a_hit_and_a_miss():
    env = make("Pulse", render_mode="ansi")
    env.reset(seed=0)
    env.step([0, 1, 5])
    env.step([0, 8, 5])
    status, hit, miss = env.render().splitlines()
    assert "search" in status
    assert "spot" in status
    assert ("#" in hit, "cover 1.00" in hit, "#" in miss, "R" in miss.split("|")[1]) == (1, 1, 0, 1)
