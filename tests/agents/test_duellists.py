import numpy as np
import pytest

import radarjam_agents as agents
from radarjam_agents.duel.exploit import trained_exploitability
from radarjam_agents.duel.stage import Stage, solve_matrix, stages
from radarjam_envs.adaptive.scenario import Scenario, load_scenario
from radarjam_envs.core.game import JAMMER, RADAR
from support import Constant, episode, make, one_mode

DUEL = stages(load_scenario("duel"))


def test_a_game_solved_by_hand():
    """Spot at 8500 covers that carrier in full; at 9000 it covers half of 9150. So the jammer plays
    them 1/3 and 2/3, the radar likewise, and the value is 1/3."""
    scenario = one_mode(pri_us=1100, duel={"carrier_mhz": [8500, 9150]})
    scenario["jammer"]["modes"][0] |= {"carrier_mhz": [8500, 9000], "delay_us": 1100}
    stage = Stage(Scenario.parse(scenario), 0, 0)
    value, radar, jammer = stage.solution
    assert (value, *radar.ravel(), *jammer.ravel()) == pytest.approx(
        [1 / 3, 1 / 3, 2 / 3, 1 / 3, 2 / 3]
    )
    assert stage.exploitability(RADAR, [[1], [0]]) == pytest.approx(1 - 1 / 3)
    assert stage.exploitability(JAMMER, [[0.5], [0.5]]) == pytest.approx(1 / 3 - 1 / 4)
    with pytest.raises(ValueError, match="probabilities"):
        stage.exploitability(RADAR, [[1], [1]])


@pytest.mark.parametrize("mode", range(4))
@pytest.mark.parametrize("held", [0, 1])
def test_the_solution_holds_for_the_payoffs_that_the_env_really_pays(mode, held):
    opponent = Constant(None)
    env = make("DuelJammer", start_mode=mode, opponent=lambda *_: opponent)
    carriers, pris = env.arena.own[mode]
    aims, delays = env.equipment.own[held][:2]
    payoffs, cost = [], [0, 0.5, 0.5, 1][mode]
    for opponent.action in ([0, c, p] for c in carriers for p in pris):
        for action in ([held, a, d] for a in aims for d in delays):
            env.reset()
            payoffs.append(48 * env.step(action)[1] + cost)
    payoffs = np.reshape(payoffs, (len(carriers) * len(pris), -1))
    value, radar, jammer = DUEL[mode][held].solution
    assert solve_matrix(payoffs).value == pytest.approx(value)
    assert (
        (radar.ravel() @ payoffs).max() == pytest.approx(value) == (payoffs @ jammer.ravel()).min()
    )
    # No action is dominant: each side's best pure strategy guarantees less than the value.
    assert payoffs.min(axis=0).max() + 0.05 < value < payoffs.max(axis=1).min() - 0.05


def test_the_duel_scenario_straddles_both_thresholds_and_the_papers_does_not():
    def best_db(games):
        return [10 * np.log10(max(s.solution.value * s.full_jsr for s in row)) for row in games]

    search, *tracking, guidance = best_db(DUEL)
    assert search < 4 < min(tracking) < max(tracking) < 7 < guidance
    assert max(best_db(stages(load_scenario("paper")))) < 7


def self_play(name, steps, **settings):
    scenario = load_scenario("duel").model_dump()
    level = scenario["radar"]["levels"][1]
    scenario["radar"]["levels"] = [level | {"modes": level["modes"][:1]}]
    env = make("DuelJammer", scenario=scenario, opponent=name, **settings)
    jammer = agents.make(name, env)
    agents.train(jammer, env, steps)
    players = {RADAR: env.world.seated[0].agent(0, 0), JAMMER: jammer}
    return [
        DUEL[1][1].exploitability(role, each.average_strategy(0, 1))
        for role, each in players.items()
    ]


@pytest.mark.slow
def test_regret_matching_nears_equilibrium_in_self_play():
    assert max(self_play("regret-matching", 30_000)) < 0.01


@pytest.mark.parametrize("name", ["exp3", "regret-matching"])
def test_learners_on_both_sides_find_the_best_reply_to_a_fixed_action(name):
    for view, fixed, best in (("DuelRadar", [0, 2, 2], 0), ("DuelJammer", [0, 2, 2], 1)):
        env = make(view, rounds=1, opponent=lambda *_, action=fixed: Constant(action))
        agent = agents.make(name, env)
        agents.train(agent, env, 8000)
        covers = [step[4]["cover"] for step in episode(env, agent)]
        assert np.mean(covers) == pytest.approx(best, abs=0.1)


@pytest.mark.parametrize("role", [RADAR, JAMMER])
def test_a_trained_response_exploits_a_script_but_not_the_equilibrium(role):
    scripted, balanced = (
        trained_exploitability(agents.factory(name), role, 3, steps=4000, rounds=60)
        for name in ("scripted", "equilibrium")
    )
    assert scripted.gain > (0.7 if role == RADAR else 0.2)
    assert abs(balanced.gain) < 4 * balanced.error < 0.05


def test_uniform_spreads_evenly_over_the_modes_own_choices():
    env = make("DuelRadar")
    radar, observation = agents.make("uniform", env), env.reset(seed=0)[0]
    choices, counts = np.unique(
        [radar.act(observation) for _ in range(6000)], axis=0, return_counts=True
    )
    assert set(env.arena.carriers_mhz[choices[:, 1]]) == {8000, 9000, 10000, 11000}
    assert counts == pytest.approx([500] * 12, rel=0.15)
