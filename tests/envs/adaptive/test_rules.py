"""The model's rules, against hand calculations and a plain-Python rendering of the equations."""

import math

import numpy as np
import pytest

import radarjam_agents as agents
from radarjam_agents import Hierarchical
from radarjam_envs.adaptive.options import Options
from radarjam_envs.adaptive.planning.pulses import oracle_plan
from support import (
    Constant,
    episode,
    make,
    make_vec,
    one_mode,
    paper,
    physical,
    rounds,
    total,
    with_ratio_grids,
)

SCORED_PULSES = [60, 60, 88, 88, 132, 132, 169, 169]
BEST_DB = [
    [7.98, 7.98, 7.48, 7.38, 6.99, 5.76, 6.38, 5.15],
    [6.22, 6.33, 6.59, 6.02, 7.98, 7.87, 7.37, 7.26],
]
MISS = [0, 0, 0]


def test_the_oracle_expects_the_tabulated_jsr():
    expected = 10 * np.log10(oracle_plan(Options()).jsr.T)
    np.testing.assert_allclose(expected, BEST_DB, atol=0.005)


@pytest.mark.parametrize("mode", range(8))
@pytest.mark.parametrize("held", [0, 1])
def test_rounds_reach_the_tabulated_jsr(mode, held):
    envs = make_vec("Round", 600, start_mode=mode)
    envs.reset(seed=0)
    jsr = 10 ** (envs.step([held] * 600)[4]["round_jsr_db"] / 10)
    assert 10 * np.log10(jsr.mean()) == pytest.approx(BEST_DB[held][mode], abs=0.04)


def test_scored_pulses_in_each_mode():
    lengths = [
        len(episode(make("Pulse", start_mode=m, rounds=1), Constant(MISS))) for m in range(8)
    ]
    assert lengths == SCORED_PULSES


@pytest.mark.parametrize(("delay_us", "cover"), [(1000, 2 / 3), (1100, 1 / 2)])
def test_cover_of_mode_2_pulse_3(delay_us, cover):
    env = make("Pulse", start_mode=2)
    env.reset(seed=0)
    action = env.equipment.from_physical("spot", 9000, delay_us)
    observation, _, _, _, info = [env.step(action) for _ in range(3)][-1]
    seen = physical(env, observation)
    assert (seen["carrier_mhz"], seen["pri_us"]) == pytest.approx((8800, 1070))
    assert info["cover"] == pytest.approx(cover)


@pytest.mark.parametrize(
    ("loss_db", "full_db"), [(26.9897, 10 * math.log10(2 * math.pi)), (0, 34.97)]
)
def test_the_link_budget(loss_db, full_db):
    scenario = paper()
    scenario["link"]["extra_jammer_loss_db"] = loss_db
    env = make("Round", scenario=scenario)
    env.reset(seed=0)
    assert env.step(0)[4]["round_jsr_db"] == pytest.approx(full_db, abs=0.003)


def test_random_play_follows_equations_3_to_7():
    """Every parameter varies, and the sums are redone here from the paper's own form."""
    scenario = one_mode(
        carrier_mhz={"jitter": [8500, 9500]},
        bandwidth_mhz={"stagger": [300, 900]},
        pri_us={"jitter": [900, 1300]},
        width_us={"slide": {"start": 300, "step": 100, "stop": 100}},
        power_kw={"jitter": [50, 200]},
    )
    env = make("Pulse", scenario=scenario)
    last, jsrs = physical(env, env.reset(seed=0)[0]), []
    budget = 10**0.5 * 0.5 * 4 * math.pi * 1e8 * 10 / (1000 * 10**0.5) / 500
    for carrier, delay in np.random.default_rng(0).integers(0, [4, 6], (71, 2)):
        observation, reward, _, _, info = env.step([0, carrier, delay])
        now = {k.removeprefix("scored_"): v for k, v in physical(env, observation).items()}
        f, b, dt, pw = (
            8000 + 500 * carrier,
            3 * last["bandwidth_mhz"],
            800 + 100 * delay,
            2 * last["width_us"],
        )
        half = now["bandwidth_mhz"] / 2
        df = max(
            0, min(f + b / 2, now["carrier_mhz"] + half) - max(f - b / 2, now["carrier_mhz"] - half)
        )
        dt = max(0, min(dt + pw, now["pri_us"] + now["width_us"]) - max(dt, now["pri_us"]))
        jsrs.append(budget * 0.003 * last["power_kw"] / now["power_kw"] * df / b * dt / pw)
        assert info["cover"] == pytest.approx(df / 2 / half * dt / now["width_us"], abs=1e-5)
        assert reward == pytest.approx(min(1, jsrs[-1] / (2 * math.pi)) / 71, abs=1e-6)
        last = physical(env, observation)
    assert info["round_over"]
    assert max(jsrs) > 2 * math.pi
    assert info["round_jsr_db"] == pytest.approx(10 * math.log10(np.mean(jsrs)), abs=1e-4)


def test_misses_escalate_and_stay_at_the_top():
    scenario = paper()
    scenario["jammer"]["modes"][0]["carrier_mhz"] = 100
    steps = episode(make("Pulse", scenario=scenario, rounds=5, start_mode=1), Constant(MISS))
    assert rounds(steps, "radar_mode") == [1, 2, 4, 6, 6]
    assert rounds(steps, "round_jsr_db") == [-60] * 5
    assert total(steps) == pytest.approx(-(0 + 1 / 3 + 2 / 3 + 1 + 1))
    assert not any(step[2] for step in steps)


@pytest.mark.parametrize(
    ("start", "held", "modes"),
    [(3, 0, [3, 0, 0]), (1, 0, [1, 1, 1]), (0, 1, [0, 1, 1]), (4, 1, [4, 2, 3, 3])],
)
def test_retreating_and_holding(start, held, modes):
    steps = episode(make("Round", start_mode=start, rounds=len(modes)), Constant(held))
    assert rounds(steps, "radar_mode") == modes


def test_the_first_action_holds_the_mode_and_others_snap_to_it():
    env = make("Pulse", scenario=one_mode(carrier_mhz=8500, pri_us=1100, bandwidth_mhz=100))
    env.reset(seed=0)
    assert env.action_masks().all()
    # Blocking has 8500 and 9500, so 9000 is a tie, which goes to the lower.
    assert env.step([1, 2, 3])[4]["cover"] == 1
    assert env.step([0, 2, 3])[4]["cover"] == 1
    assert env.step([0, 3, 3])[4]["cover"] == 0
    assert env.action_masks().tolist() == [0, 1] + [0, 1] * 4 + [0] + [1] * 8


def test_flat_masks_mark_the_held_block():
    envs = make_vec("PulseFlat", 2)
    envs.reset(seed=0)
    envs.step([71, 72])
    assert envs.action_masks().tolist() == [[1] * 72 + [0] * 32, [0] * 72 + [1] * 32]


@pytest.mark.parametrize("reward", ["jamming", "effectiveness"])
def test_one_policy_earns_the_same_through_all_three(reward):
    settings = {"start_mode": 7, "reward": reward}
    envs = [make(name, **settings) for name in ("Pulse", "PulseFlat", "Round")]
    envs.append(make("Round", inner=agents.factory("oracle"), **settings))
    played = [episode(env, agents.make("oracle", env), seed=3) for env in envs]
    played.append(episode(envs[0], Hierarchical(envs[0], outer="oracle", inner="oracle"), seed=3))
    for steps in played[1:]:
        assert total(steps) == pytest.approx(total(played[0]))
        assert rounds(steps, "round_jsr_db") == rounds(played[0], "round_jsr_db")
    assert played[2][0][4]["cover"] == pytest.approx(
        np.mean([s[4]["cover"] for s in played[0][:169]])
    )
    assert played[2][0][4] == pytest.approx(played[3][0][4])


def test_actions_convert_to_and_from_physical_units():
    equipment = make("Pulse").equipment
    assert equipment.to_physical([1, 2, 3]) == ("blocking", 8500, 1100, 6, 2)
    assert equipment.to_physical(103) == ("blocking", 11500, 1500, 6, 2)
    assert equipment.from_physical("Spot", 9100, 1260).tolist() == [0, 2, 5]
    with pytest.raises(ValueError, match="swept"):
        equipment.from_physical("swept", 9100, 1260)
    for each in (equipment, make("Pulse", scenario=with_ratio_grids()).equipment):
        for flat in range(each.flat_space().n):
            assert each.flatten(each.from_physical(*each.to_physical(flat))) == flat


def test_ratio_grids_add_dimensions_and_pay_for_a_tight_fit():
    scenario = one_mode(carrier_mhz=8500, pri_us=1100)
    scenario["jammer"] = with_ratio_grids()["jammer"]
    env = make("Pulse", scenario=scenario)
    assert env.action_space.nvec.tolist() == [2, 9, 8, 3, 3]
    assert make("PulseFlat", scenario=scenario).action_space.n == 9 * 8 * 2 * 3 + 32
    env.reset(seed=0)
    rewards = [env.step([0, 1, 3, *ratios])[1] * 71 for ratios in ((0, 0), (1, 0), (1, 2))]
    assert rewards == pytest.approx([1, 1 / 3, 1 / 12])
    scenario["jammer"]["modes"][0]["bandwidth_ratio"] = 3
    env = make("Pulse", scenario=scenario)
    assert env.action_space.nvec.tolist() == [2, 9, 8, 3]
    env.reset(seed=0)
    assert env.step([0, 1, 3, 2])[1] * 71 == pytest.approx(1 / 4)
