import itertools
from types import SimpleNamespace

import numpy as np
import pytest

import radarjam_agents as agents
from radarjam_agents.jammers.pulse_log import UNHEARD, LoggedPulse
from radarjam_agents.jammers.ring_model import Chain, Rates, Ring, RingCounts, expect
from radarjam_envs import Rules
from support import episode, make, total

NARROW = np.float32([[1, 0], [0, 1], [0, 1], [1, 0]])
"""The chance of each report on two carriers, for a receiver that hears only where it aims."""


def ring_env(window_mhz=None, **generator):
    intercept = {"window_mhz": window_mhz} if window_mhz else {}
    radar = {"count": 1, "seed": 1000} | generator
    return make("PulseFlat", scenario="hopper", generator=radar, intercept=intercept, rounds=10)


@pytest.mark.bounds
def test_the_expected_counts_are_those_of_every_path_in_turn():
    random, ring = np.random.default_rng(0), Ring.new(3, 2)
    for rows in ring.carriers[:-1], ring.successors, ring.slips:
        rows[:] = random.dirichlet(np.full(rows.shape[1], 5), len(rows))
    chain = Chain.of(ring, NARROW, slip=0.2, wariness=0.3)
    heard = [(UNHEARD, 1), (0, 0), (1, UNHEARD), (1, 1), (0, UNHEARD), (0, 0)]
    sent = [1, 0, 0, 1, 1, 0]

    moves, carriers, flights, jammings = np.zeros((4, 4)), np.zeros((4, 2)), *np.zeros((2, 4))
    whole = 0.0
    for rest in itertools.product(range(4), repeat=5):
        path = (0, *rest)
        for fled in itertools.product([False, True], repeat=2):
            flees = {1: fled[0], 3: fled[1]}  # The pulses that were jammed, but for the last.
            chance = ring.carriers[path, sent].prod(dtype=float)
            for number, (state, following) in enumerate(itertools.pairwise(path)):
                wary = 0.3 * (number in flees and state != 3)
                stays = (1 - wary) * chain.moves[state, following]
                chance *= wary * (following == 3) if flees.get(number) else stays
            whole += chance
            np.add.at(carriers, (path, sent), chance)
            for number, (state, following) in enumerate(itertools.pairwise(path)):
                jammings[state] += chance * (number in flees)
                flights[state] += chance * flees.get(number, False)
                moves[state, following] += chance * (not flees.get(number))

    counts = expect(chain, [np.array(heard, LoggedPulse.dtype)])
    assert counts.moves * chain.moves == pytest.approx(moves / whole, abs=2e-3)
    assert counts.reports.T @ NARROW * ring.carriers == pytest.approx(carriers / whole, abs=2e-3)
    assert counts.jammings == pytest.approx(jammings / whole, abs=2e-3)
    assert counts.flights == pytest.approx(flights / whole, abs=2e-3)


def test_an_m_step_by_hand():
    """State 0 surely sent carrier 1, once: (3 × 1/2 + 1) / (3 + 1), and then a tenth of doubt."""
    ring, reports = Ring.new(2, 2), np.zeros((4, 3), np.float32)
    reports[1, 0] = 1 / 0.5
    counts = RingCounts(np.zeros((3, 3), np.float32), reports, np.zeros(3), np.zeros(3))
    ring.maximise(counts, NARROW, 0.2, Rates(inertia=3, carrier_doubt=0.1, link_doubt=0.1))
    assert ring.carriers[:, 1] == pytest.approx([0.9 * 0.625 + 0.05, 0.5, 0.5])
    assert ring.successors == pytest.approx(np.array([[0.025, 0.975], [0.975, 0.025]]))


@pytest.mark.parametrize(
    "radar", [{"window_mhz": 500, "slip": 0.2}, {"slip": 0.1, "wariness": 0.35}], ids=str
)
def test_it_nearly_matches_the_agent_that_knows_the_tables(radar):
    env = ring_env(states=16, **radar)
    agent = agents.make("ring-em", env, states=32)
    agent.learn(40_000)
    agent.eval()
    ours, best = (
        sum(total(episode(env, each, seed)) for seed in range(3))
        for each in (agent, agents.make("model-aware", env))
    )
    assert ours > 0.9 * best


def test_while_it_listens_it_hears_pulses_without_jamming_them():
    env = ring_env(window_mhz=1500, states=8)
    agent = agents.make("ring-em", env, states=16, listening_rounds=100)
    agent.learn(8000)
    steps = episode(env, agent)
    receiver = env.unwrapped.equipment.receiver
    assert np.mean([receiver.physical(step[0])["missed"] for step in steps[1:]]) < 0.1
    assert total(steps) < 0.5  # Of 10.


def test_the_model_settles_once_and_then_learns_nothing():
    agent = agents.make("ring-em", env := ring_env(states=8), states=16)
    agent.learn(2000)
    agent.eval()
    settled = agent.arrays()["ring.carriers"].copy()
    episode(env, agent)
    agent.eval()
    assert np.array_equal(agent.arrays()["ring.carriers"], settled)


def test_it_refuses_what_it_does_not_understand():
    own_reward = Rules(reward=lambda *_: 0.0)
    for env, settings, cause in [
        (make("Round", scenario="hopper"), {}, "plays pulses"),
        (make("PulseFlat"), {}, "one jamming mode"),
        (make("Probe"), {}, "only the pulse"),
        (make("PulseFlat", scenario="hopper", rules=own_reward), {}, "rules.reward"),
        (ring_env(window_mhz=500, states=8), {"listening_rounds": 5}, "hears only what it jams"),
    ]:
        with pytest.raises(agents.UnsupportedEnv, match=cause):
            agents.make("ring-em", env, **settings)


def test_a_tasks_table_gives_way_to_that_of_its_dial_and_to_keywords():
    env = ring_env(window_mhz=1500, states=8)
    assert agents.make("ring-em", env).settings.listening_rounds == 0
    env.unwrapped.run = SimpleNamespace(task="wary-narrow@576")
    settings = agents.make("ring-em", env, slip=0.5).settings
    assert (settings.wariness, settings.states, settings.slip) == (0.35, 768, 0.5)
