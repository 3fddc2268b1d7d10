import numpy as np
import pytest
from scipy.stats import binom

import radarjam_agents as agents
from radarjam_agents.duel.exploit import (
    exploitability,
    game_value,
    trained_exploitability,
    trained_response,
)
from radarjam_agents.duel.stage import solve_matrix
from radarjam_envs.adaptive.scenario import load_scenario
from radarjam_envs.core.game import JAMMER, RADAR
from radarjam_envs.duel.envs import DuelBatch
from support import make, make_vec


def small(pulses=11, carriers=(8000, 10000), **first_mode):
    """Two levels, in which spot jamming has to guess the radar's carrier."""
    scenario = load_scenario("duel").model_dump()
    levels = scenario["radar"]["levels"] = list(scenario["radar"]["levels"][::2])
    for level in levels:
        level["modes"][0]["duel"] = {"carrier_mhz": carriers, "pri_us": 900, "pulses": pulses}
    levels[0]["modes"][0].update(first_mode)
    scenario["jammer"]["modes"] = scenario["jammer"]["modes"][:1]
    return scenario


class Fixed:
    def __init__(self, chances):
        self.strategy = lambda radar_mode, jamming_mode, pulse: chances


def test_the_duel_agrees_with_an_outside_calculation():
    assert game_value() == pytest.approx([-5.539] * 2, abs=5e-4)
    assert exploitability("uniform", RADAR) == pytest.approx([0.97] * 2, abs=5e-3)
    assert exploitability("uniform", "jammer_0") == pytest.approx([12.3] * 2, abs=5e-2)
    assert exploitability("equilibrium", JAMMER) == pytest.approx([0, 0], abs=1e-6)


@pytest.mark.parametrize("role", [RADAR, JAMMER])
def test_uniform_play_loses_on_the_uneven_scenario(role):
    assert exploitability("uniform", role, "uneven-duel").lower > 5
    assert exploitability("equilibrium", role, "uneven-duel").upper < 1e-6


def test_two_rounds_by_hand_with_random_switching_and_a_cost_of_energy():
    """Each pulse is hit with chance 1/2. Only with no hit in ten is the JSR under 4 dB."""
    scenario = small(on_escalate={0: 1, 1: 3}, on_hold=0)
    scenario["radar"]["escalate_above_sjr_db"] = -3
    scenario["jammer"]["energy_cost"] = 0.1
    expected = 2 * (0.5 - 0.1) - binom.pmf(0, 10, 0.5) * 3 / 4
    assert game_value(scenario, 2) == pytest.approx([expected] * 2)

    # A radar that picks 8000 MHz 4 times in 5 is hit that often.
    chances = np.zeros((1, 7, 5))
    chances[0, 0, 0], chances[0, 6, 4] = 0.8, 0.2  # Spare indices mean the last value.
    gain = 2 * (0.8 - 0.1) - binom.pmf(0, 10, 0.8) * 3 / 4 - expected
    assert exploitability(Fixed(chances), RADAR, scenario, 2) == pytest.approx([gain] * 2)


def test_the_bounds_hold_where_pulses_are_covered_in_part():
    scenario = small(carriers=(8000, 8777.7, 9311.1, 10000))
    lower, upper = game_value(scenario, 3)
    games = DuelBatch(20_000, scenario=scenario, rounds=3)
    games.reset(seed=0)
    returns = 0
    radar, jammer = (
        agents.make("equilibrium", make(view, scenario=scenario)).strategy(0, 0, 2).ravel()
        for view in ("DuelRadar", "DuelJammer")
    )
    random, shape = np.random.default_rng(0), games.single_action_space.nvec
    for _ in range(30):
        actions = {
            name: np.transpose(np.unravel_index(random.choice(len(mix), 20_000, p=mix), shape))
            for name, mix in zip(games.agents, (radar, jammer), strict=True)
        }
        returns += games.step(actions)[1]["jammer_0"]
    assert lower - 0.01 < returns.mean() < upper + 0.01 < lower + 0.4


def test_the_equilibrium_earns_the_value_in_the_env():
    game = {"scenario": "uneven-duel", "rounds": 4}
    envs = make_vec("DuelJammer", 4000, opponent="equilibrium", **game)
    envs.reset(seed=0)
    jammer, returns = agents.make("equilibrium", make("DuelJammer", **game)), 0
    # Against the equilibrium, any one aim of the jammer's own mix does as well as the mix.
    aims = np.array([np.argwhere(jammer.strategy(mode, -1, 1))[0] for mode in range(3)])
    modes = np.zeros(4000, int)
    for _ in range(4 * 48):
        seen, rewards, *_ = envs.step(aims[modes])
        modes, returns = jammer.arena.equipment.receiver.physical(seen)["mode"], returns + rewards
    assert returns.mean() == pytest.approx(game_value(**game).lower, abs=0.04)


def test_agents_without_memory_are_judged_and_others_refused():
    env = make("DuelJammer", scenario=small(), rounds=2)
    blank = agents.make("torch-ppo", env, sees=(0, 11))  # Untrained, it is uniform.
    learner = agents.make("regret-matching", env)
    learner.eval()
    for agent in (blank, learner):
        found = exploitability(agent, JAMMER, small(), 2)
        assert found == pytest.approx(exploitability("uniform", JAMMER, small(), 2))
    for policy in ("torch-ppo", "regret-matching", "match-one"):
        with pytest.raises(ValueError, match="memory"):
            exploitability(policy, JAMMER, small(), 2)
    with pytest.raises(ValueError, match=r"probabilities of shape \(1, 7, 5\)"):
        exploitability(Fixed(np.ones((1, 7, 5))), JAMMER, small(), 2)


def test_a_trained_response_nears_the_exact_figure_from_below():
    game = "uniform", RADAR, "uneven-duel", 3
    exact = exploitability(*game).lower
    for responder, episodes in (("torch-ppo", 200), ("ensemble", 10)):
        gain, error = trained_response(*game, responder=responder, steps=60_000, episodes=episodes)
        assert 0.5 * exact < gain < exact + 3 * error


def test_roles_are_read_by_name_or_refused():
    options = {"steps": 500, "rounds": 4}
    by_name, by_number = (
        trained_exploitability("scripted", r, 3, **options) for r in ("radar_0", 0)
    )
    assert by_name == by_number
    for role in (2, -1, None, True, "radr"):
        with pytest.raises(ValueError, match="role"):
            trained_exploitability("scripted", role, 3, **options)


@pytest.mark.parametrize(
    ("scale", "offset"), [(1, 0), (1e-12, 0), (1e-300, 0), (1e300, 0), (1, 1e9)]
)
def test_a_solution_does_not_depend_on_units(scale, offset):
    value, radar, jammer = solve_matrix(scale * np.array([[3, -1], [-2, 1]]) + offset)
    assert (value - offset) / scale == pytest.approx(1 / 7, rel=1e-5)
    assert [*radar, *jammer] == pytest.approx([3 / 7, 4 / 7, 2 / 7, 5 / 7], rel=1e-5)


def test_solutions_are_equilibria_and_the_most_even_ones():
    random = np.random.default_rng(0)
    for _ in range(30):
        payoffs = random.integers(3, size=random.integers(1, 9, 2))
        value, radar, jammer = solve_matrix(payoffs)
        assert [(radar @ payoffs).max(), (payoffs @ jammer).min()] == pytest.approx(
            [value] * 2, abs=1e-7
        )
    assert solve_matrix([[1, 0], [1, 0], [0, 1]]).radar == pytest.approx([0.25, 0.25, 0.5])


@pytest.mark.parametrize("name", ["ppo", "a2c", "recurrent-ppo"])
def test_a_trained_duellist_still_mixes(name, tmp_path):
    def distinct_actions(view, **settings):
        env = make(view)
        agent, observation = agents.make(name, env, **settings), env.reset(seed=0)[0]
        agent.eval()
        agent.save(tmp_path / "agent.npz")
        agent = agents.load(tmp_path / "agent.npz", env)
        return len(
            np.unique(agent.act_batch(np.tile(observation, (50, 1)), np.ones(50, bool)), axis=0)
        )

    assert distinct_actions("DuelRadar") > 1 < distinct_actions("Pulse", sample_after_eval=True)
    assert distinct_actions("DuelRadar", sample_after_eval=False) == 1 == distinct_actions("Pulse")
