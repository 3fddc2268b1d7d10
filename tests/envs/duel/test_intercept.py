import numpy as np
import pettingzoo
import pytest

from support import NOISE, assert_same, episode, make, paper, physical


class Sweeping:
    def __init__(self, space):
        space.seed(0)
        self.act = lambda observation: space.sample()


def test_the_jammer_hears_as_in_pulse_v0():
    scenario = paper()
    scenario["radar"]["levels"] = scenario["radar"]["levels"][:2]
    settings = {
        "scenario": scenario,
        "rounds": 4,
        "intercept": {"window_mhz": 2500, "label": False},
    }
    envs = make("Pulse", **settings), make("DuelJammer", opponent="scripted", **settings)
    expected, found = (episode(env, Sweeping(env.action_space)) for env in envs)
    assert 0.2 < envs[0].equipment.receiver.physical([s[0] for s in found])["missed"].mean() < 0.8
    for step in found:
        del step[4]["hop_cost"]
    assert_same(found, expected)


def test_the_radar_knows_the_truth_while_the_jammer_mishears():
    exact = {"bandwidth_mhz": 0, "width_us": 0, "power_kw": 0}  # These would size the jamming.
    clear, noisy = (
        pettingzoo.make("parallel", "radarjam/duel-v0", intercept=each)
        for each in ({}, NOISE | exact)
    )
    assert_same(noisy.reset(seed=0)[0]["radar_0"], clear.reset(seed=0)[0]["radar_0"])
    space, pairs = clear.action_space("radar_0"), []
    space.seed(0)
    while clear.agents:
        actions = {name: space.sample() for name in clear.agents}
        (truth, *rest), (heard, *same) = clear.step(actions), noisy.step(actions)
        assert_same((heard["radar_0"], same), (truth["radar_0"], rest))
        pairs.append([truth["jammer_0"], heard["jammer_0"]])
    truth, heard = map(clear.arena.equipment.receiver.physical, np.swapaxes(pairs, 0, 1))
    errors = (heard["scored_carrier_mhz"] - truth["scored_carrier_mhz"])[heard["missed"] == 0]
    assert errors.std() == pytest.approx(NOISE["carrier_mhz"], rel=0.1)
    assert heard["missed"].mean() == pytest.approx(NOISE["miss"], abs=0.03)
    assert 0 < np.mean(heard["mode"] != truth["mode"]) < 0.5


def test_the_picture_marks_the_pulses_that_the_jammer_missed():
    env = make("DuelJammer", intercept={"miss": 0.5}, render_mode="ansi")
    env.reset(seed=0)
    missed = [physical(env, env.step([0, 0, 0])[0])["missed"] == 1 for _ in range(7)]
    assert set(missed) == {False, True}
    assert [line.endswith("not heard") for line in env.render().splitlines()[1:]] == missed
