"""Agents inside an environment: named, drawn from a population, and batched."""

import pickle
from collections import Counter
from functools import partial

import numpy as np
import pytest

import radarjam_agents as agents
from support import assert_same, make, make_vec, short

VIEWS = {
    "DuelRadar": ("opponent", {"rounds": 1, "hop_cost": 0.3}),
    "DuelJammer": ("opponent", {"rounds": 1, "intercept": {"miss": 0.2}}),
    "Probe": ("opponent", {"rounds": 9, "response_noise": 0.1}),
    "Respond": ("opponent", {"rounds": 9}),
    "Round": ("inner", {"rounds": 9, "scenario": short(), "start_mode": "random"}),
}
every_view = pytest.mark.parametrize("view", VIEWS)


def against(view, agent, size=3, **more):
    key, settings = VIEWS[view]
    settings = settings | {key: agent} | more
    return make_vec(view, size, **settings) if size else make(view, **settings)


class Summing:
    """Its action depends on all that it has seen in the episode."""

    def __init__(self, env, seed, factor=1):
        self.space, self.factor, self.total = env.action_space, factor, 0.0

    def reset(self):
        self.total = 0.0

    def from_total(self, total):
        shares = total * self.factor * np.arange(1, 1 + self.space.shape[0]) % 1
        return (shares * getattr(self.space, "nvec", 1)).astype(self.space.dtype)

    def act(self, observation):
        self.total += observation.sum(dtype=float)
        return self.from_total(self.total)


class SummingBatches(Summing):
    calls = 0

    def __init__(self, env, seed, factor=1):
        super().__init__(env, seed, factor)
        self.totals = np.zeros(8)

    def act_batch(self, observations, starts, rows):
        SummingBatches.calls += 1
        self.totals[rows] = self.totals[rows] * ~starts + observations.sum(axis=1, dtype=float)
        return np.array([self.from_total(total) for total in self.totals[rows]])


def assert_play_alike(first, second, steps=60):
    assert_same(first.reset(seed=3), second.reset(seed=3))
    first.action_space.seed(0)
    for number in range(steps):
        actions = first.action_space.sample()
        assert_same(first.step(actions), second.step(actions))
        if number == 4:
            options = {"reset_mask": np.arange(first.num_envs) == 1}
            assert_same(first.reset(options=options), second.reset(options=options))


@pytest.mark.bounds
@every_view
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_batched_population_plays_as_it_does_one_by_one(view, mode):
    batched, single = (
        against(view, {kind: 1, partial(kind, factor=7): 2}, autoreset_mode=mode)
        for kind in (SummingBatches, Summing)
    )
    before = SummingBatches.calls
    assert_play_alike(batched, single)
    assert SummingBatches.calls > before
    assert_same(pickle.loads(pickle.dumps(batched)).reset(), single.reset())


@pytest.mark.parametrize("view", ["DuelRadar", "DuelJammer", "Probe", "Respond"])
def test_a_batched_opponent_is_called_once_a_step(view):
    envs = against(view, SummingBatches, 8)
    envs.reset(seed=0)
    before = SummingBatches.calls
    for _ in range(5):
        envs.step(envs.action_space.sample())
    assert SummingBatches.calls == before + 5


class OneByOne:
    def __init__(self, agent):
        self.act, self.reset = agent.act, agent.reset


@pytest.mark.parametrize("name", ["torch-ppo-gru", "recurrent-ppo", "ppo"])
@pytest.mark.parametrize("view", ["DuelRadar", "Round"])
def test_networks_play_alike_in_a_batch(name, view):
    import torch

    def network(env, seed):
        agent = agents.make(name, env, 1, sample_after_eval=False)
        agent.eval()
        weights = agent.model.policy if hasattr(agent, "model") else agent.network
        torch.manual_seed(0)
        for weight in weights.parameters():
            weight.data += 0.3 * torch.randn_like(weight)
        return agent

    single = against(view, lambda env, seed: OneByOne(network(env, seed)))
    assert_play_alike(against(view, network), single, 10)


@every_view
@pytest.mark.parametrize(("kind", "size"), [(Summing, 0), (Summing, 3), (SummingBatches, 3)])
def test_an_opponents_bad_action_names_it_and_changes_nothing(view, kind, size):
    good_moves_left = [np.inf]

    class Faulty(kind):
        def from_total(self, total):
            good_moves_left[0] -= 1
            return np.full(self.space.shape, np.nan if good_moves_left[0] < 0 else 1)

    env, twin = against(view, Faulty, size), against(view, Faulty, size)
    env.reset(seed=0)
    twin.reset(seed=0)
    action = env.action_space.sample()
    good_moves_left[0] = 4 if view == "Round" else size - 1  # Other moves have been played by then.
    with pytest.raises(ValueError, match=f"{VIEWS[view][0]} 'Faulty': .*action"):
        env.step(action)
    good_moves_left[0] = np.inf
    for _ in range(3):
        assert_same(env.step(action), twin.step(action))


@every_view
def test_the_users_bad_action_does_not_reach_a_batched_opponent(view):
    envs = against(view, SummingBatches)
    envs.reset(seed=0)
    before, bad = SummingBatches.calls, np.asarray(envs.action_space.sample(), float)
    bad.flat[-1] = np.nan if view in ("Probe", "Respond") else 99
    with pytest.raises(ValueError, match=r"^action .* of env 2"):
        envs.step(bad)
    assert SummingBatches.calls == before


def test_a_plain_factory_is_called_once_for_each_seeded_env():
    seeds = []

    def factory(env, seed):
        seeds.append(seed)
        return Summing(env, seed)

    envs = against("Probe", factory)
    assert not seeds
    envs.reset(seed=0)
    envs.reset()
    assert len(seeds) == len(set(seeds)) == 3
    envs.reset(seed=0)
    assert seeds[3:] == seeds[:3]


@pytest.mark.parametrize("other", ["follow", "scripted"])
def test_each_episode_draws_from_the_population_by_weight(other):
    envs = against("DuelJammer", {"steady": 3, other: 1, "evade": 0}, 20)
    envs.reset(seed=0)
    drawn = []
    for _ in range(100):
        drawn.append(envs.unwrapped.world.facing())
        envs.reset()
    assert Counter(np.ravel(drawn)) == pytest.approx({"steady": 1500, other: 500}, abs=70)
    assert len({row[0] for row in drawn}) == 2


def test_names_settings_files_and_checkpoints(tmp_path):
    def answers(opponent, seed=0):
        env = make("Probe", opponent=opponent, theta=[0.5, 0.9, 0.4, 0.6])
        env.reset(seed=seed)
        return env.step([1, 0, 0, 0])[4]["beta"].tolist()

    assert answers("Shading(shade=0.5)") == answers(agents.factory("shading", shade=0.5))
    assert answers("shading(shade=0.5)") != answers("shading")
    (tmp_path / "mine.py").write_text(
        "class Agent:\n    def __init__(self, env, seed, power): self.power = power\n"
        "    def act(self, observation): return [self.power, 0, 0, 0]\n"
    )
    assert answers(f"{tmp_path}/mine.py:Agent(power=0.25)") == [0.25, 0, 0, 0]
    agents.make("random", make("Respond")).save(path := tmp_path / "jammer.npz")
    assert answers(path) == answers(str(path)) != answers(path, seed=1)


@pytest.mark.parametrize(
    ("opponent", "cause"),
    [
        ("stedy", "opponent.*did you mean 'steady'"),
        ("absent.npz", "opponent.*cannot load absent.npz"),
        ([], "weight above 0"),
        ({"steady": 0}, "weight above 0"),
        ({"steady": -1}, "weight of 'steady'"),
        ({"steady": np.nan}, "weight of 'steady'"),
        ({"steady": "1"}, "weight of 'steady'"),
        (OneByOne(Summing(make("Probe"), 0)), "lambda env, seed: agent"),
    ],
)
def test_a_bad_opponent_is_refused(opponent, cause):
    with pytest.raises(ValueError, match=cause):
        make("DuelRadar", opponent=opponent)
