"""Under `full_jsr_db` a pulse pays at most 1, to the solvers as in the environment."""

import itertools

import numpy as np
import pytest

import radarjam_agents as agents
from radarjam_agents.duel.exploit import exploitability, game_value
from radarjam_agents.duel.stage import Stage
from radarjam_envs.adaptive.scenario import Scenario, load_scenario
from radarjam_envs.core.game import JAMMER, RADAR
from support import Constant, make, make_vec


def capped():
    """Spot jamming has far more than the full JSR but must guess; wide jamming always lands."""
    scenario = load_scenario("hopper").model_dump()
    (spot,) = scenario["jammer"]["modes"]
    modes = [spot, spot | {"name": "wide", "bandwidth_ratio": 41}]
    scenario["jammer"] |= {"full_jsr_db": 0, "modes": modes}
    return scenario


def partial_cover():
    """A near miss on one axis still earns the full reward, and one on both does not."""
    scenario = load_scenario("duel").model_dump()
    level = scenario["radar"]["levels"][0]
    mode = level["modes"][0] | {"bandwidth_mhz": 100, "width_us": 100}
    mode["duel"] = {"carrier_mhz": [9000, 9050, 9300], "pri_us": [900, 950, 1300], "pulses": 3}
    scenario["radar"]["levels"] = [level | {"modes": [mode]}]
    spot = scenario["jammer"]["modes"][0] | {"bandwidth_ratio": 1, "width_ratio": 1}
    spot |= {"carrier_mhz": [9000, 9050, 9300], "delay_us": [900, 950, 1300]}
    scenario["jammer"]["modes"] = [spot]
    full_jsr = Stage(Scenario.parse(scenario), 0, 0).full_jsr
    scenario["jammer"]["full_jsr_db"] = 10 * np.log10(full_jsr / 2)
    return scenario


def test_each_payoff_is_what_the_env_pays():
    scenario = partial_cover()
    stage, paid = Stage(Scenario.parse(scenario), 0, 0), []
    choices = [[0, *each] for each in itertools.product(range(3), repeat=2)]
    for radars in choices:
        env = make("DuelJammer", scenario=scenario, opponent=lambda *_, a=radars: Constant(a))
        paid.append([(env.reset(seed=0), env.step(each))[1][1] for each in choices])
    paid = 2 * (np.array(paid) - np.min(paid))
    assert set(paid.round(9).ravel()) == {0, 0.5, 1}
    assert stage.payoffs == pytest.approx(paid)
    for role in (RADAR, JAMMER):
        assert stage.exploitability(role, stage.solution.strategy(role)) < 1e-7
        assert exploitability("equilibrium", role, scenario, rounds=2).upper < 1e-6
    # A compiled bot draws its carrier and its time apart, so here the Python agent plays.
    assert not make("DuelJammer", scenario=scenario, opponent="equilibrium").world.scripted


def test_the_equilibrium_agent_and_bot_earn_the_capped_games_value():
    scenario = capped()
    value = game_value(scenario, rounds=2)
    assert exploitability("equilibrium", "jammer", scenario, rounds=2).upper < 1e-6
    envs = make_vec("DuelRadar", 64, scenario=scenario, rounds=2, opponent="equilibrium")
    envs.reset(seed=0)
    returns, over = 0.0, [False]
    while not all(over):
        _, rewards, _, over, _ = envs.step(envs.action_space.sample())
        returns -= rewards
    assert returns.mean() == pytest.approx(value.lower, rel=0.05)


def test_exploitability_refuses_an_agent_from_another_seat_or_scenario(tmp_path):
    radar = agents.make("equilibrium", make("DuelRadar", scenario="hopper"))
    radar.save(tmp_path / "radar.npz")
    assert exploitability(radar, "radar", "hopper", rounds=1).upper < 1e-6
    for policy in (radar, tmp_path / "radar.npz"):
        with pytest.raises(ValueError, match="seat"):
            exploitability(policy, "jammer", "hopper")
        with pytest.raises(ValueError, match=r"another (scenario|action space)"):
            exploitability(policy, "radar", capped())
    same_grids = load_scenario("hopper").model_dump()
    same_grids["jammer"] |= {"full_jsr_db": 0}
    with pytest.raises(ValueError, match="saved for another scenario"):
        exploitability(tmp_path / "radar.npz", "radar", same_grids)
