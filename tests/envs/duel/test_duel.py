import pettingzoo
import pytest

import radarjam_agents as agents
from radarjam_envs.duel.envs import DuelBatch
from support import Constant, assert_same, episode, make, one_mode, paper, physical, rounds


def duel(**settings):
    return pettingzoo.make("parallel", "radarjam/duel-v0", **settings)


def test_a_radar_that_replays_its_patterns_gives_the_results_of_pulse_v0():
    scenario = paper()
    scenario["radar"]["levels"] = scenario["radar"]["levels"][:2]
    plain = make("Pulse", scenario=scenario, start_mode=3)
    contested = make(
        "DuelJammer", scenario=scenario, start_mode=3, opponent=agents.factory("scripted")
    )
    expected, found = (episode(env, agents.make("dql", env)) for env in (plain, contested))
    assert len(set(rounds(expected, "radar_mode"))) >= 3
    for step in found:
        assert step[4].pop("hop_cost") == 0
    assert_same(found, expected)


def test_it_is_zero_sum_but_for_the_hop_cost():
    env = duel(hop_cost=0.48, rounds=1)
    env.reset(seed=0)
    jamming = env.arena.equipment.from_physical("spot", 9000, 1100)
    for carrier_mhz, result, hops in ((8000, 0, 0), (9000, 1, 1), (9000, 1, 0), (11000, 0, 1)):
        radar = env.arena.radar_action(carrier_mhz, 1100)
        rewards = env.step({"radar_0": radar, "jammer_0": jamming})[1]
        assert rewards == pytest.approx(
            {"jammer_0": result / 48, "radar_0": -result / 48 - 0.01 * hops}
        )


def test_each_side_sees_the_others_choice_afterwards():
    env = duel()
    env.reset(seed=0)
    actions = {
        "radar_0": env.arena.radar_action(10500, 1000),  # Search lacks both: the lower on a tie.
        "jammer_0": env.arena.equipment.from_physical("blocking", 8500, 1200),
    }
    seen = {
        name: env.arena.equipment.receiver.physical(each)
        for name, each in env.step(actions)[0].items()
    }
    fields = "carrier_mhz", "pri_us", "scored_carrier_mhz", "scored_pri_us", "jamming_mode"
    assert [seen["jammer_0"][field] for field in fields] == pytest.approx(
        [10000, 900, 10000, 900, 1]
    )
    assert [seen["radar_0"][field] for field in fields] == pytest.approx(
        [10000, 900, 8500, 1200, 1]
    )


def test_a_round_has_its_fixed_pulses_whatever_the_pri():
    for pri in (0, 4):
        steps = episode(make("DuelRadar", rounds=2), Constant([0, 0, pri]))
        assert [number for number, step in enumerate(steps, 1) if step[4]["round_over"]] == [48, 96]


@pytest.mark.bounds
def test_a_radar_with_more_choices_than_the_jammer_shares_a_padded_space():
    scenario = one_mode(duel={"carrier_mhz": {"start": 8000, "step": 100, "stop": 12000}})
    env = duel(scenario=scenario)
    env.reset(seed=0)
    assert env.action_space("radar_0") == env.action_space("jammer_0")
    assert env.action_space("radar_0").nvec.tolist() == [2, 41, 8]
    assert env.step({"radar_0": [1, 40, 7], "jammer_0": [0, 40, 6]})[4]["radar_0"]["cover"] == 1
    view = make("DuelJammer", scenario=scenario)
    assert view.action_space.nvec.tolist() == [2, 9, 8]
    assert physical(view, view.reset(seed=0)[0])["carrier_mhz"] == pytest.approx(8500)


@pytest.mark.parametrize("name", ["radar_0", "jammer_0"])
def test_an_illegal_action_names_its_agent(name):
    env = duel()
    env.reset(seed=0)
    with pytest.raises(ValueError, match=f"{name}: action .* is not in MultiDiscrete"):
        env.step({"radar_0": [0, 0, 0], "jammer_0": [0, 0, 0], name: [0, 7, 0]})


@pytest.mark.bounds
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_batch_equals_single_games(mode):
    settings = {"rounds": 1, "hop_cost": 0.3, "start_mode": "random"}
    batch, games = (
        DuelBatch(3, autoreset_mode=mode, **settings),
        [duel(**settings) for _ in range(3)],
    )
    batch.action_space.seed(0)
    batch.reset(seed=4)
    for seed, game in enumerate(games, 4):
        game.reset(seed=seed)
    for _ in range(110):
        actions = {name: batch.action_space.sample() for name in batch.agents}
        observations, rewards, *_ = batch.step(actions)
        for i, game in enumerate(games):
            if game.agents:
                seen, paid, *_ = game.step({name: each[i] for name, each in actions.items()})
            else:
                seen, paid = game.reset()[0], dict.fromkeys(batch.agents, 0)
            if mode == "SameStep" and not game.agents:
                seen = game.reset()[0]
            assert_same({name: each[i] for name, each in observations.items()}, seen)
            assert {name: each[i] for name, each in rewards.items()} == paid


def test_the_batch_refuses_bad_actions_whole():
    batch, twin = DuelBatch(2), DuelBatch(2)
    good = {name: [[0, 1, 2], [1, 3, 4]] for name in batch.agents}
    for each in (batch, twin):
        each.reset(seed=0)
    for name in batch.agents:
        with pytest.raises(ValueError, match="of env 1"):
            batch.step(good | {name: [[0, 0, 0], [0, 0, 5]]})
    with pytest.raises(ValueError, match="jammer_0 is missing"):
        batch.step({"radar_0": good["radar_0"]})
    assert_same(batch.step(good), twin.step(good))
