"""`torch-mappo`, and the other neural agents in a team task."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

import radarjam_agents as agents
from radarjam_agents.neural import mappo, ppo
from radarjam_bench import Task
from radarjam_bench.scoring.running import trial
from radarjam_bench.scoring.running.budget import RunInfo
from support import assert_same, episode, make

torch.set_num_threads(1)

# Three radars that know their numbers. They earn 3 each a step if they take a channel each.
GAME = {
    "channels": 3,
    "steps": 5,
    "values": [2, 3, 4],
    "radars": {"count": 3, "senses": "own"},
    "jammers": {"count": 0},
}
TEAM = Task(name="team", envs=("RadarJam/ChannelRadar-v0",), settings=GAME, team=True, episodes=2)


class Hidden(gym.Env):
    """Shows nothing. Its one step pays its state, which is 0 or 1, and leaves that state at 1."""

    observation_space = state_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, terminates):
        self.terminates = terminates

    def state(self):
        return np.float32([self.hidden])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.hidden = self.np_random.integers(2)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        reward, self.hidden = float(self.hidden), 1
        return np.zeros(1, np.float32), reward, self.terminates, not self.terminates, {}


def trained_in_run(name, task, budget, folder, **settings):
    run = RunInfo(task.name, 0, budget, folder)
    return trial.train_within_budget(agents.factory(name, **settings), task, run)


@pytest.mark.parametrize(("terminates", "expected"), [(True, [0, 1]), (False, [1, 2])])
def test_the_critic_values_the_state_and_after_a_time_limit_the_final_one(terminates, expected):
    """At γ = 1/2, V(1) = 1 + V(1) / 2 and V(0) = V(1) / 2. A reset's state would give 1/2, 3/2."""
    env = gym.make(EnvSpec("Hidden-v0", Hidden, kwargs={"terminates": terminates}))
    settings = {"gamma": 0.5, "normalize_rewards": False, "n_steps": 2, "vf_coef": 1}
    agent = mappo.MAPPO(env, memory_size=0, **settings)
    agent.learn(1600)
    collector = ppo.Collector(agent, np.float32([[0, 0], [0, 1]]))
    values = collector.values(collector.observations, collector.memory)
    assert values == pytest.approx(expected, abs=0.1)


def test_the_state_reaches_the_critic_and_not_the_actor():
    agent = agents.make("torch-mappo", env := make("ChannelRadar"))
    with agent.training_envs(2) as envs:
        rows, _ = envs.reset(seed=0)
        assert_same(rows[:, env.observation_space.shape[0] :], envs.unwrapped.state())
    rows[1] = rows[0]
    rows[1, -1] = 1 - rows[0, -1]
    hidden, _ = agent.network(rows, agent.network.blank_memory(2))
    first, second = agent.network.values(hidden, rows).tolist()
    assert hidden[:, 0].tolist() == pytest.approx(hidden[:, 1].tolist(), abs=1e-6)
    assert abs(first - second) > 1e-3


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("torch-mappo", {"n_steps": 5, "min_updates": 40}),
        ("torch-ppo-gru", {"n_steps": 5, "min_updates": 40}),
        (
            "torch-drqn",
            {"sequence_length": 5, "gamma": 0.5, "reward_scale": 0.3, "learning_rate": 0.01},
        ),
    ],
)
def test_a_team_spends_its_budget_and_learns_to_share(name, settings, tmp_path):
    trained = trained_in_run(
        name, TEAM, 2000, tmp_path, n_envs=16, sample_after_eval=False, **settings
    )
    assert 2000 - 25 < trained.budget.spent <= 2000 and not trained.budget.cut_off
    assert trial.returns_in_test(trained, TEAM) == [15, 15]


def test_it_is_refused_where_there_is_no_state_to_read(tmp_path):
    alone = Task(name="alone", envs=("RadarJam/ChannelRadar-v0",))
    with pytest.raises(agents.UnsupportedEnv, match="only a team task"):
        trained_in_run("torch-mappo", alone, 100, tmp_path)
    with pytest.raises(agents.UnsupportedEnv, match="state_space"):
        agents.make("torch-mappo", gym.make("CartPole-v1"))


def test_a_teams_checkpoint_plays_one_seat_outside_the_run(tmp_path):
    agent = trained_in_run("torch-mappo", TEAM, 200, tmp_path / "run", critic_sizes=[8]).agent
    agent.save(tmp_path / "agent.npz")
    env = make("ChannelRadar", **GAME)
    loaded = agents.load(tmp_path / "agent.npz", env)
    assert loaded.config == agent.config
    assert_same(loaded.arrays(), agent.arrays())
    assert_same(episode(env, loaded), episode(env, agent))
