import ast
import sys
import tomllib
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

import radarjam_agents as agents
from radarjam_agents import configs
from radarjam_agents.checkpoint import Checkpoint
from radarjam_agents.neural import drqn
from radarjam_agents.registry import agent_class
from radarjam_bench import TASKS
from support import episode, make, total

SMALL = {"memory_size": 16, "hidden_size": 16, "learning_rate": 0.01}


class Counter(gym.Env):
    """Shows the step's number and the last action. It pays 1, and ends after one of `lengths`."""

    observation_space, action_space = spaces.Box(0, 9, (2,)), spaces.Discrete(2, start=5)
    steps = 0

    def __init__(self, lengths=(1,), terminates=True, shows=True):
        self.lengths, self.terminates, self.shows = lengths, terminates, shows

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.length = 0, self.np_random.choice(self.lengths)
        return np.zeros(2, np.float32), {}

    def step(self, action):
        assert action in (5, 6)
        Counter.steps += 1
        self.time += 1
        over, seen = self.time == self.length, np.float32([self.time, action]) * self.shows
        return seen, 1.0, over and self.terminates, over and not self.terminates, {}


class Recall(gym.Env):
    """Shows a cue, and pays 1 for repeating it three steps later."""

    observation_space, action_space = spaces.Box(-1, 1, (1,)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.cue = 0, self.np_random.integers(2)
        return np.float32([2 * self.cue - 1]), {}

    def step(self, action):
        self.time += 1
        over = self.time == 4
        return np.zeros(1, np.float32), float(over and action == self.cue), over, False, {}


def made(kind, **arguments):
    return gym.make(EnvSpec("Toy-v0", kind, kwargs=arguments, disable_env_checker=True))


def first_values(agent):
    network = agent.network
    inputs = network.encode(np.zeros((2, 2), np.float32), np.zeros(2, int))
    outputs, _ = network.step(inputs, torch.zeros(2, network.state_size))
    return network.values(network.scores(outputs, np.array([1, 2]))).tolist()


def test_the_returns_by_hand():
    """With γ = λ = 1/2: a whole sequence, and one that terminates at its second step."""
    agent = drqn.DRQN(Counter(), gamma=0.5, trace_decay=0.5, sequence_length=3)
    returns = drqn.Trainer(agent.network, agent.config).returns(
        rewards=np.array([[1.0, 1], [2, 2], [3, 99]]),
        following=np.array([[4.0, 4], [8, 99], [10, 99]]),
        lengths=np.array([3, 2]),
        terminated=np.array([False, True]),
    )
    assert returns[:, 0].tolist() == [1 + (4 + 6) / 4, 2 + (8 + 8) / 4, 3 + 10 / 2]
    assert returns[:2, 1].tolist() == [1 + (4 + 2) / 4, 2]


@pytest.mark.parametrize("value_range", [None, (-1, 7)])
@pytest.mark.parametrize(("terminates", "value"), [(True, 2), (False, 2 / (1 - 0.5))])
def test_what_follows_counts_after_a_time_limit_only(terminates, value, value_range):
    env = made(Counter, terminates=terminates, shows=False)
    settings = {"gamma": 0.5, "reward_scale": 2, "sequence_length": 2, "target_rate": 0.2}
    agent = drqn.DRQN(env, memory="none", value_range=value_range, **SMALL | settings)
    agent.learn(600)
    assert first_values(agent) == pytest.approx([value] * 2, abs=0.1)


def test_sequences_hold_what_was_played_and_the_memory_before_it():
    agent = drqn.DRQN(made(Counter, lengths=(1, 3, 4, 8)), **SMALL)
    network, Counter.steps = agent.network, 0
    replay = drqn.Replay(4, 1000, 3, network)
    with drqn.training_envs(agent.env, 4) as envs:
        *_, taken = agent.collect(envs, replay, 300)
    assert 296 < taken == Counter.steps <= 300
    assert replay.finished.lengths.sum() + replay.open.lengths.sum() == taken

    states = [np.zeros(32)]  # Those with which a later sequence may begin.
    kept = (column[: replay.count] for column in replay.finished)
    for seen, last_actions, rewards, state, length, terminated in zip(*kept, strict=True):
        times = seen[: length + 1, 0]
        assert np.diff(times).tolist() == rewards[:length].tolist() == [1] * length
        assert (seen[1 : length + 1, 1] == last_actions[1 : length + 1] + 4).all()
        assert (times[0] == 0) == (last_actions[0] == 0) == (not state.any())
        assert times[-1] in (1, 3, 4, 8) if terminated else times[-1] in (3, 6)
        assert any(np.allclose(state, each, atol=1e-5) for each in states)
        after = torch.tensor(state[None])
        for inputs in network.encode(seen[:length, None], last_actions[:length, None]):
            _, after = network.step(inputs, after)
        states.append(after[0].detach().numpy())


@pytest.mark.parametrize("memory", ["none", "gru", "lstm"])
def test_a_replayed_sequence_gives_the_outputs_of_its_single_steps(memory):
    network = drqn.DRQN(Counter(), memory=memory, fourier_order=2, **SMALL).network
    random = np.random.default_rng(0)
    seen = random.uniform(0, 9, (5, 3, 2)).astype(np.float32)
    inputs = network.encode(seen, random.integers(3, size=(5, 3)))
    assert inputs[..., 3].numpy() == pytest.approx(np.cos(2 * np.pi * seen[..., 0] / 9), abs=1e-5)
    state = torch.tensor(random.uniform(-1, 1, (3, network.state_size))).float()
    for step, expected in zip(inputs, network(inputs, state), strict=True):
        outputs, state = network.step(step, state)
        torch.testing.assert_close(outputs, expected)


@pytest.mark.parametrize("memory", ["gru", "lstm"])
def test_a_memory_recalls_a_cue(memory):
    env = made(Recall)
    agent = agents.make("torch-drqn", env, memory=memory, sequence_length=4, **SMALL)
    agent.learn(2000)
    agent.eval()
    for seed in range(8):
        assert sum(step[1] for step in agents.training.episode_steps(agent, env, seed)) == 1


@pytest.mark.parametrize("memory", ["none", "gru", "lstm"])
def test_each_row_of_a_batch_plays_as_one_agent(memory):
    env, random = make("PulseFlat"), np.random.default_rng(0)
    batch, *singles = (agents.make("torch-drqn", env, memory=memory) for _ in range(4))
    for each in (batch, *singles):
        each.eval()
    for _ in range(20):
        rows, starts = random.permutation(3)[:2], random.random(2) < 0.2
        observations = random.uniform(-1, 1, (2, 24))
        for row in rows[starts]:
            singles[row].reset()
        expected = [singles[row].act(seen) for row, seen in zip(rows, observations, strict=True)]
        assert batch.act_batch(observations, starts, rows).tolist() == expected


def test_exploration_mixes_a_softmax_with_uniform_actions():
    agent = drqn.DRQN(Counter(), memory="none", epsilon=0.2, temperature=2, sample_after_eval=True)
    with torch.no_grad():
        agent.network.head.weight.zero_()
        agent.network.head.bias[:] = torch.tensor([0, 0, 2 * np.log(3)])
    agent.eval()
    actions = agent.act_batch(np.zeros((20_000, 2)), np.ones(20_000, bool))
    assert np.mean(actions == 6) == pytest.approx(0.8 * 0.75 + 0.2 * 0.5, abs=0.01)


@pytest.mark.parametrize(("seat", "mixes"), [("PulseFlat", False), ("DuelJammerFlat", True)])
def test_after_eval_it_samples_only_where_play_must_be_mixed(seat, mixes):
    agent = agents.make("torch-drqn", env := make(seat), temperature=1)
    agent.eval()
    actions = agent.act_batch(np.tile(env.reset(seed=0)[0], (50, 1)), np.ones(50, bool))
    assert (len(set(actions)) > 1) == mixes


def test_a_wrapped_env_is_trained_on_with_its_wrapper():
    env = gym.wrappers.TransformReward(made(Counter, shows=False), lambda reward: -reward)
    agent = drqn.DRQN(env, sequence_length=1, **SMALL)
    agent.learn(400)
    assert first_values(agent) == pytest.approx([-1, -1], abs=0.1)
    with pytest.raises(ValueError, match="reward that is not finite"):
        drqn.DRQN(gym.wrappers.TransformReward(env, lambda _: np.nan)).learn(10)


@pytest.mark.parametrize(
    "settings",
    [{"memory": "rnn"}, {"device": "abacus"}, {"value_range": (1, 1)}, {"sees": [24]}, {"gama": 1}],
    ids=str,
)
def test_a_bad_setting_is_refused_by_name(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        agents.make("torch-drqn", make("PulseFlat"), **settings)


def test_a_checkpoint_keeps_the_settings_but_not_the_device(tmp_path):
    env = make("PulseFlat", rounds=1)
    agent = agents.make("torch-drqn", env, device="cpu:0", memory="gru", value_range=(0, 1))
    agent.save(path := tmp_path / "agent")
    assert "device" not in Checkpoint.read(path)[0].settings
    assert total(episode(env, agents.load(path, env))) == total(episode(env, agent))


def test_the_file_stands_alone():
    nodes = list(ast.walk(ast.parse(Path(drqn.__file__).read_text("utf-8"))))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [each.name for node in nodes if isinstance(node, ast.Import) for each in node.names]
    packages = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names
    assert packages == {"gymnasium", "numpy", "torch"}


def test_every_table_names_a_task_and_holds_valid_settings():
    text = Path(configs.__file__).with_name("tasks.toml").read_text("utf-8")
    for agent, tables in tomllib.loads(text).items():
        for task in tables:
            assert task.partition("@")[0] in TASKS
            if agent != "planner":  # It is a function, whose setting chooses the class.
                agent_class(agent).settings_type.from_keywords(configs.task_settings(agent, task))
