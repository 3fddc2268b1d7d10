"""The channel game in OpenSpiel, against the env, a linear programme and hand values."""

import numpy as np
import pettingzoo
import pyspiel
import pytest
from open_spiel.python import rl_environment
from open_spiel.python.algorithms import cfr, expected_game_score, exploitability

from radarjam_agents.channels.one_step import solve_step
from radarjam_envs.channels.open_spiel import OpenSpielGame, Strategies

NOISY = {
    "channels": 2,
    "steps": 2,
    "background": {"on": [0.2, 0.5], "off": 0.4},
    "collision_cost": 0.3,
    "radars": {"count": 2, "senses": "own", "flip": 0.25, "switch_cost": 0.1},
    "jammers": {"silent": True, "energy_cost": 0.2},
}


@pytest.mark.parametrize("keys", [NOISY, {"channels": 3, "steps": 2}])
def test_open_spiels_own_checks_and_its_learners_environment(keys):
    game = OpenSpielGame(**keys)
    pyspiel.random_sim_test(game, num_sims=10, serialize=False, verbose=False)
    env = rl_environment.Environment(game)
    step = env.reset()
    while not step.last():
        step = env.step([0])
    assert step.rewards == env.get_state.returns()


def test_a_steps_value_by_hand_by_a_linear_programme_and_by_cfr():
    """The jammer evens out the two best channels: 3 (1 - q) = 2 q, so the value is 1.2."""
    keys = {"channels": 3, "steps": 1, "values": [1, 2, 3]}
    solution = solve_step(**keys)
    assert solution.value == pytest.approx(1.2)
    assert solution.radar == pytest.approx([0, 0.6, 0.4])
    assert solution.jammer == pytest.approx([0, 0.4, 0.6])

    keys |= {"background": {"on": [0.1, 0.1, 0.3], "off": 0.6}, "radars": {"widths": [1, 2]}}
    keys |= {"jammers": {"widths": [1, 3], "powers": [0.9]}}
    game = OpenSpielGame(**keys)
    solver = cfr.CFRPlusSolver(game)
    for _ in range(300):
        solver.evaluate_and_update_policy()
    values = expected_game_score.policy_value(
        game.new_initial_state(), [solver.average_policy()] * 2
    )
    assert values[0] == pytest.approx(solve_step(**keys).value, abs=2e-3)


def test_a_policy_with_memory_earns_the_same_in_both():
    def leave_if_busy(observations, moves):
        return np.eye(2)[moves[-1] ^ int(observations[-1][2:4].sum())] if moves else [0.7, 0.3]

    strategies = [leave_if_busy, leave_if_busy, lambda *_: [0.2, 0.1, 0.7]]
    game = OpenSpielGame(**NOISY)
    exact = expected_game_score.policy_value(
        game.new_initial_state(), [Strategies(game, strategies)] * 3
    )

    env = pettingzoo.make("parallel", "radarjam/channels-v0", **NOISY)
    random, returns = np.random.default_rng(0), np.zeros((6000, 3))
    for seed, row in enumerate(returns):
        seen, moves = env.reset(seed=seed)[0], {}
        while env.agents:
            for name, strategy in zip(env.agents, strategies, strict=True):
                chances = strategy([seen[name]], [moves[name]] if name in moves else [])
                moves[name] = int(np.cumsum(chances).searchsorted(random.random()))
            seen, rewards, *_ = env.step(moves)
            row += list(rewards.values())
    assert returns.mean(axis=0) == pytest.approx(exact, abs=0.04)


def test_the_exact_exploitability_of_a_radar_that_never_repeats_its_channel():
    """On two channels its first move gives away all the others, so it gains 1/2 and not 3/2."""
    game = OpenSpielGame(channels=2, steps=3)

    def alternate(observations, moves):
        return np.eye(2)[1 - moves[-1]] if moves else [0.5, 0.5]

    policy = Strategies(game, [alternate, lambda *_: [0.5, 0.5]])
    gains = exploitability.nash_conv(game, policy, return_only_nash_conv=False).player_improvements
    assert gains == pytest.approx([0, 1])


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"jammers": {"played_by": "ring"}}, r"jammers\.played_by"),
        ({"background": {"busy": [0, 1]}}, r"background\.busy"),
    ],
)
def test_what_open_spiel_cannot_hold_is_refused(keys, cause):
    with pytest.raises(ValueError, match=cause):
        OpenSpielGame(**keys)
    with pytest.raises(ValueError, match="no costs"):
        solve_step(collision_cost=1)
