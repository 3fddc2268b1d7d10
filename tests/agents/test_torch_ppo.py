import copy
import json
import pickle
import runpy
import shutil
from ast import literal_eval

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from scipy.stats import chisquare

import radarjam_agents as agents
from radarjam_agents import configs
from radarjam_agents.checkpoint import Checkpoint
from radarjam_agents.neural import drqn, mappo, ppo
from radarjam_agents.neural.agents import TUNED, PPOSettings
from radarjam_bench.scoring.running.budget import BudgetedEnv, RunInfo, StepBudget
from radarjam_envs.duel.envs import DuelBatch
from support import ROOT, assert_same, command, episode, make, make_vec, python, short, total

torch.set_num_threads(1)

BOTH = pytest.mark.parametrize("name", ["torch-ppo", "torch-ppo-gru"])


class Toy(gym.Env):
    """Episodes of `length` steps. Only the first observation shows a cue, which is 1 or -1."""

    observation_space = spaces.Box(-1, 1, (2,))

    def __init__(self, action_space, pays, length=1, ending="terminated"):
        self.action_space, self.pays, self.length, self.ending = action_space, pays, length, ending
        self.steps = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.actions = 1 if self.np_random.random() < 0.5 else -1, []
        return np.float32([self.cue, 0]), {}

    def step(self, action):
        assert action in self.action_space
        self.steps += 1
        self.actions.append(action)
        over = len(self.actions) == self.length
        ends = over and self.ending == "terminated", over and self.ending == "truncated"
        observation = np.float32([0, len(self.actions) / self.length])
        return observation, float(self.pays(self.cue, self.actions)), *ends, {}


def toy(*arguments):
    """A `Toy` of which `gym.make_vec` can make copies."""
    spec = gym.envs.registration.EnvSpec("Toy-v0", lambda: Toy(*arguments), order_enforce=False)
    return gym.make(spec, disable_env_checker=True)


def play(env, agent, episodes=20):
    """The mean return, where episodes may also terminate."""
    returns = np.zeros(episodes)
    for seed in range(episodes):
        observation, over = env.reset(seed=seed)[0], False
        agent.reset()
        while not over:
            observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
            returns[seed], over = returns[seed] + reward, terminated or truncated
    return returns.mean()


def trained(name, env, steps, **settings):
    agent = agents.make(name, env, **settings)
    agent.learn(steps)
    agent.eval()
    return agent


def weights(agent):
    return torch.nn.utils.parameters_to_vector(agent.network.parameters()).detach().numpy()


def scrambled(name, env, **settings):
    """An agent with random heads. A new one's are 0, so it would ignore its inputs."""
    agent, generator = agents.make(name, env, **settings), torch.Generator().manual_seed(0)
    torch.nn.init.normal_(agent.network.policy.weight, std=0.15, generator=generator)
    return agent


def test_a_copy_of_the_file_trains_on_cartpole_without_radarjam(tmp_path):
    shutil.copy(ppo.__file__, tmp_path / "mine.py")
    code = """
import sys, gymnasium as gym, mine
env = gym.make("CartPole-v1")
agent = mine.PPO(env, 0, n_steps=32, n_epochs=4, gamma=0.99, gae_lambda=0.9, ent_coef=0,
                 vf_coef=0.05, learning_rate=0.003)
agent.learn(15_000)
agent.eval()
observation, steps, over = env.reset(seed=0)[0], 0, False
while not over:
    observation, _, terminated, truncated, _ = env.step(agent.act(observation))
    steps, over = steps + 1, terminated or truncated
assert not [name for name in sys.modules if name.startswith("radarjam")]
print(steps)
"""
    assert int(python("-c", code, cwd=tmp_path)) > 100  # Random play lasts 22 steps.


@pytest.mark.parametrize(
    ("name", "copied"), [("torch-ppo", "PPO"), ("torch-ppo-gru", "RecurrentPPO")]
)
def test_a_copy_learns_to_jam_just_as_the_built_in_agent_does(name, copied, tmp_path):
    env = make("Pulse", scenario=short(), start_mode=4)
    mine = runpy.run_path(shutil.copy(ppo.__file__, tmp_path / "mine.py"))[copied](env, 0)
    before = total(episode(env, agents.make("random", env)))
    mine.learn(12_000)
    mine.eval()
    assert total(episode(env, mine)) > before + 8
    assert_same(weights(mine), weights(trained(name, env, 12_000)))


@pytest.mark.parametrize(
    ("space", "best"),
    [
        (spaces.Discrete(3, start=5), {1: 7, -1: 5}),
        (spaces.MultiDiscrete([2, 5], start=[-1, 1]), {1: [0, 1], -1: [-1, 4]}),
        (spaces.MultiDiscrete([[2], [3]]), {1: [[0], [2]], -1: [[1], [0]]}),
        (spaces.Box(10, 14, (2,)), {1: [11, 13], -1: [13.5, 10.5]}),
        (spaces.Box(-np.inf, np.inf, (1,)), {1: [0.5], -1: [-1]}),
    ],
)
def test_it_finds_the_best_action_of_each_kind(space, best):
    env = toy(space, lambda cue, actions: -np.abs(actions[-1] - np.array(best[cue])).max())
    assert play(env, trained("torch-ppo", env, 4000, n_steps=8, log_std_init=-1.5)) > -0.25


def test_only_a_memory_remembers():
    def recalled(cue, actions):
        return len(actions) == 3 and actions[-1] == (cue > 0)

    env = toy(spaces.Discrete(2), recalled, 3)
    assert play(env, trained("torch-ppo-gru", env, 3000, n_steps=6)) == 1
    assert play(env, trained("torch-ppo-gru", env, 3000, n_steps=6, memory="lstm")) == 1
    assert play(env, trained("torch-ppo", env, 3000, n_steps=6)) < 0.8


def test_the_written_out_gru_has_the_outputs_and_gradients_of_torchs(monkeypatch):
    monkeypatch.setattr(ppo, "NUMPY_HAS_ONE_THREAD", True)
    torch.manual_seed(0)
    ours, reference = ppo.GRU(5, 4), torch.nn.GRU(5, 4)
    reference.load_state_dict({f"{name}_l0": each for name, each in ours.state_dict().items()})
    inputs, state = (torch.randn(*shape, requires_grad=True) for shape in [(5, 7, 3), (4, 3)])
    outputs = ours.run(inputs, state)[0][5:]
    expected = reference(inputs.permute(1, 2, 0), state.T[None])[0].permute(2, 0, 1)
    torch.testing.assert_close(outputs, expected)
    by_outputs = torch.randn(4, 7, 3)
    torch.testing.assert_close(
        torch.autograd.grad(outputs, [inputs, state, *ours.parameters()], by_outputs),
        torch.autograd.grad(expected, [inputs, state, *reference.parameters()], by_outputs),
    )


def test_the_gru_sees_its_last_action_and_forgets_it_at_a_start():
    agent = agents.make("torch-ppo-gru", make("Pulse"))
    observations = make_vec("Pulse", 6).reset(seed=0)[0]
    collector = ppo.Collector(agent, observations)
    ended, actions = np.arange(6) < 2, []
    for _ in range(agent.config.n_steps):
        actions.append(collector.act())
        collector.record(observations, np.zeros(6), ended, np.zeros(6, bool), None)
    seen = collector.finish().last_actions[1:].reshape(-1, 6, 3, 9)
    assert_same(seen[:, 2:], np.eye(9, dtype=np.float32)[np.array(actions)[:-1, 2:]])
    assert not seen[:, :2].any()


@pytest.mark.parametrize(("ending", "expected"), [("terminated", 1.0), ("truncated", 2.0)])
def test_a_time_limit_does_not_end_the_value(ending, expected):
    """A reward of 1 a step at γ = 0.5 is worth 2 if only a time limit stops it."""
    env = Toy(spaces.Discrete(2), lambda *_: 1, 1, ending)
    env = gym.wrappers.TransformObservation(env, np.zeros_like, None)
    settings = {"gamma": 0.5, "n_steps": 4, "normalize_rewards": False, "vf_coef": 1}
    agent = trained("torch-ppo", env, 1000, **settings)
    value = ppo.Collector(agent, np.zeros((1, 2))).values(np.float32([[0, 0]]), agent.memory)
    assert value == pytest.approx(expected, abs=0.08)


def test_advantages_equal_a_hand_calculation():
    settings = {"n_steps": 3, "gamma": 0.5, "gae_lambda": 0.5, "normalize_rewards": False}
    agent = agents.make("torch-ppo", Toy(spaces.Discrete(2), None), **settings)
    first, later, final = np.float32([[1, 0]]), np.float32([[0, 0.5]]), np.float32([[0, 1]])
    collector = ppo.Collector(agent, first)
    a, b, c = (collector.values(each, agent.memory)[0] for each in (first, later, final))
    for following, reward, truncated in ((later, 1, False), (first, 2, True), (later, 4, False)):
        collector.act()
        collector.record(following, [reward], np.array([False]), np.array([truncated]), final)
    errors = 1 + b / 2 - a, 2 + c / 2 - b, 4 + b / 2 - a
    expected = np.array([errors[0] + errors[1] / 4, errors[1], errors[2]])
    rollout = collector.finish()
    assert rollout.advantages[:, 0] == pytest.approx(expected, abs=1e-5)
    assert rollout.returns[:, 0] == pytest.approx(expected + np.array([a, b, a]), abs=1e-5)


@pytest.mark.parametrize("ending", ["terminated", "truncated"])
def test_a_step_that_only_resets_an_env_changes_no_advantage(ending):
    """Episodes of two steps, with a value of 1 everywhere and γ = λ = 1/2."""
    env = toy(spaces.Discrete(2), lambda _, actions: len(actions), 2, ending)
    agent = ppo.PPO(env, n_steps=6, gamma=0.5, gae_lambda=0.5, normalize_rewards=False)
    torch.nn.init.zeros_(agent.network.value.weight)
    torch.nn.init.ones_(agent.network.value.bias)
    envs = gym.make_vec(env.spec, 1)
    rollout = agent.collect(envs, ppo.Collector(agent, envs.reset(seed=0)[0], next_step=True), 6)
    last = 2 + (ending == "truncated") / 2 - 1
    assert rollout.advantages[:, 0].tolist() == [1 + 1 / 2 - 1 + last / 4, last, 0] * 2
    assert rollout.starts[:, 0].tolist() == [True, False, True] * 2


@pytest.mark.parametrize("module", [ppo, drqn])
def test_cartpoles_own_vector_env_is_used_only_where_it_is_the_same_env(module):
    def is_native(env):
        with module.training_envs(env, 4) as envs:
            return not isinstance(envs, gym.vector.SyncVectorEnv)

    played = gym.make("CartPole-v1")
    played.reset(seed=1)
    played.step(played.action_space.sample())
    assert is_native(gym.make("CartPole-v1")) and is_native(played)
    played.unwrapped.gravity = 1.6
    assert not is_native(played)
    assert not is_native(gym.make("CartPole-v1", max_episode_steps=-1))
    assert not is_native(gym.wrappers.ClipReward(gym.make("CartPole-v1"), 0, 0.5))


@pytest.mark.parametrize("seat", ["Pulse", "Probe"])
@pytest.mark.parametrize("memory", ["gru", "lstm"])
def test_replaying_a_rollout_gives_the_probabilities_that_it_was_drawn_with(seat, memory):
    """The rollout spans several sequences and episodes. torch.distributions is the reference."""
    settings = {"scenario": short(), "rounds": 1} if seat == "Pulse" else {"rounds": 5}
    agent = scrambled("torch-ppo-gru", make(seat, **settings), n_steps=8, memory=memory)
    envs = make_vec(seat, 3, autoreset_mode="SameStep", **settings)
    rollout = agent.collect(envs, ppo.Collector(agent, envs.reset(seed=0)[0]), 32)
    assert rollout.starts.shape == (8, 12) and rollout.starts[1:].any()
    policy = agent.network.policy
    observations, last_actions, actions = (
        each.reshape(96, -1)
        for each in (rollout.observations, rollout.last_actions, rollout.actions)
    )
    memory = ppo.Memory(rollout.states[0], last_actions)
    output = policy(agent.network(observations, memory, rollout.starts)[0])
    if seat == "Pulse":
        reference = torch.distributions.Categorical(logits=output.permute(2, 0, 1))
    else:
        reference = torch.distributions.Normal(output.T, policy.log_std.exp().T)
    expected = reference.log_prob(torch.tensor(actions)).sum(1)
    torch.testing.assert_close(torch.tensor(rollout.log_probabilities.ravel()), expected)
    entropy = policy.exploration_bonus(output, ppo.Config(ent_coef=1, barrier_coef=0))
    torch.testing.assert_close(entropy, reference.entropy().sum(1).mean())


def test_the_unit_of_reward_does_not_matter():
    def learned(unit):
        env = toy(spaces.Discrete(3), lambda cue, actions: unit * cue * actions[-1])
        return weights(trained("torch-ppo", env, 512))

    assert learned(2**-10) == pytest.approx(learned(2**10), abs=1e-5)


def test_fourier_features_tell_nine_values_apart():
    network = agents.make("torch-ppo", Toy(spaces.Discrete(2), None), fourier_order=8).network
    observations = np.stack([np.linspace(-0.83, 0.83, 9), np.zeros(9)], 1)
    assert np.linalg.matrix_rank(network.encoder(observations)) == 9


@BOTH
@pytest.mark.parametrize("steps", [0, 3, 156, 1000])
def test_it_spends_nearly_its_steps_and_never_more(name, steps):
    calls = []
    env = toy(spaces.Discrete(2), lambda *_: calls.append(1) or 0, 5)
    agents.make(name, env, n_steps=8).learn(steps)
    assert steps - 64 < len(calls) <= steps
    assert env.unwrapped.steps == 0  # It used copies.


@pytest.mark.parametrize("has_spec", [True, False])
def test_under_a_wrapper_it_learns_the_wrapped_problem(has_spec):
    inner = (toy if has_spec else Toy)(spaces.Discrete(2), lambda cue, actions: cue * actions[-1])
    env = gym.wrappers.TransformReward(inner, lambda reward: -reward)
    agent = trained("torch-ppo", env, 1024, n_steps=8)
    assert inner.unwrapped.steps == 1024
    assert [agent.act([cue, 0]) for cue in (1, -1)] == [0, 1]


def test_it_can_be_both_levels():
    env = make("Pulse", scenario=short())
    outer = agents.factory("torch-ppo", n_steps=4)
    agent = agents.Hierarchical(env, outer=outer, inner="torch-ppo-gru")
    before = weights(agent.outer), weights(agent.inner)
    agent.learn(3000)
    assert (weights(agent.outer) != before[0]).any() and (weights(agent.inner) != before[1]).any()
    assert len(episode(env, agent)) >= 100


@BOTH
def test_a_seed_fixes_the_run_and_global_generators_are_left_alone(name):
    def run(seed):
        torch.rand(1)
        before = torch.get_rng_state(), np.random.get_state()[1:3]  # noqa: NPY002
        agent = trained(name, make("Pulse"), 256, seed=seed)
        assert torch.equal(torch.get_rng_state(), before[0])
        assert_same(np.random.get_state()[1:3], before[1])  # noqa: NPY002
        return weights(agent)

    assert_same(run(1), run(1))
    assert (run(1) != run(2)).any()


@BOTH
def test_a_batch_plays_as_its_rows_do_one_by_one(name):
    agent = scrambled(name, make("Pulse"))
    agent.eval()
    singles, random = [copy.deepcopy(agent) for _ in range(4)], np.random.default_rng(0)
    for _ in range(20):
        observations = random.uniform(-1, 1, (4, 24)).astype(np.float32)
        starts = random.random(4) < 0.3
        for row in np.flatnonzero(starts):
            singles[row].reset()
        expected = [each.act(row) for each, row in zip(singles, observations, strict=True)]
        assert_same(agent.act_batch(observations, starts), np.array(expected))


def test_samples_follow_the_probabilities():
    env = make("Pulse")
    agent, observation = scrambled("torch-ppo", env), env.reset(seed=0)[0]
    actions = agent.act_batch(np.tile(observation, (20_000, 1)), np.ones(20_000, bool))
    probabilities = agent.probabilities(observation[None])
    assert [each.shape for each in probabilities] == [(1, 2), (1, 9), (1, 8)]
    for drawn, (chances,) in zip(actions.T, probabilities, strict=True):
        assert chisquare(np.bincount(drawn), 20_000 * chances).pvalue > 1e-3
    agent.eval()
    assert agent.act(observation).tolist() == [each.argmax() for each in probabilities]


@pytest.mark.parametrize(
    ("seat", "setting", "mixes"),
    [
        ("Pulse", None, False),
        ("Pulse", True, True),
        ("DuelRadar", None, True),
        ("DuelJammer", None, True),
        ("DuelJammer", False, False),
    ],
)
def test_after_eval_it_samples_in_the_duel_or_when_told_to(seat, setting, mixes):
    env = make(seat)
    agent = trained("torch-ppo", env, 0, sample_after_eval=setting)
    observation = env.reset(seed=0)[0]
    assert (len({tuple(agent.act(observation)) for _ in range(20)}) > 1) == mixes


def test_two_learners_share_a_batch_of_duels():
    games = DuelBatch(16, autoreset_mode="SameStep", rounds=1)
    observations, _ = games.reset(seed=0)
    learners = [agents.make("torch-ppo-gru", make(seat)) for seat in ("DuelRadar", "DuelJammer")]
    before = [weights(learner) for learner in learners]
    collectors = {
        name: ppo.Collector(learner, observations[name])
        for name, learner in zip(games.agents, learners, strict=True)
    }
    for _ in range(64):
        actions = {name: collector.act() for name, collector in collectors.items()}
        observations, rewards, terminated, truncated, infos = games.step(actions)
        for role, (name, collector) in enumerate(collectors.items()):
            finals = {row: infos["final_obs"][row][role] for row in np.flatnonzero(truncated)}
            collector.record(observations[name], rewards[name], terminated, truncated, finals)
    for learner, collector, old in zip(learners, collectors.values(), before, strict=True):
        rollout = collector.finish()
        assert rollout.starts.sum() > 16
        learner.update(rollout)
        assert (weights(learner) != old).any()


@BOTH
@pytest.mark.parametrize("seat", ["Pulse", "Probe"])
def test_copies_and_checkpoints_play_and_learn_on(name, seat, tmp_path):
    env = make(seat, rounds=2)
    agent = trained(name, env, 256, hidden_sizes=[8, 8], n_steps=8)
    agent.save(tmp_path / "agent.npz")
    loaded = agents.load(tmp_path / "agent.npz", env)
    assert (loaded.config, loaded.reward_squares) == (agent.config, agent.reward_squares)
    twins = [copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))]
    for other in (loaded, *twins):
        assert_same(episode(env, other), episode(env, agent))
    for each in (agent, *twins):
        each.learn(128)
        assert_same(weights(each), weights(agent))


def test_bad_input_is_explained():
    env = make("Pulse")
    for settings, cause in [
        ({"gama": 0.9}, "did you mean 'gamma'"),
        ({"gamma": 2}, "gamma"),
        ({"hidden_sizes": []}, "hidden_sizes"),
        ({"memory": "rnn"}, "memory"),
        ({"device": "abacus"}, "device"),
    ]:
        with pytest.raises(ValueError, match=cause):
            agents.make("torch-ppo", env, **settings)
    with pytest.raises(agents.UnsupportedEnv, match="MultiBinary"):
        agents.make("torch-ppo", Toy(spaces.MultiBinary(2), None))
    with pytest.raises(agents.UnsupportedEnv, match="FlattenObservation"):
        agents.make("torch-ppo", gym.make("FrozenLake-v1"))
    with pytest.raises(ValueError, match="not finite"):
        agents.make("torch-ppo", Toy(spaces.Discrete(2), lambda *_: np.nan)).learn(64)
    with pytest.raises(ValueError, match="only discrete"):
        agents.make("torch-ppo", make("Probe")).probabilities(np.zeros((1, 21)))
    agent = agents.make("torch-ppo", env)
    with pytest.raises(ValueError, match=r"shape \(24,\), got \(5,\)"):
        agent.act(np.zeros(5))
    with pytest.raises(ValueError, match="starts must be 3 booleans"):
        agent.act_batch(np.zeros((3, 24)), np.ones(1, bool))
    with pytest.raises(ValueError, match="do not fit"):
        agent.restore(agents.make("torch-ppo", env, hidden_sizes=[8]).arrays())


def test_without_torch_the_package_imports_and_says_what_to_install():
    code = """
import sys, radarjam_agents
assert "torch" not in sys.modules
sys.modules["torch"] = None
try:
    radarjam_agents.make("torch-ppo", None)
except ImportError as error:
    print(error)
"""
    assert "pip install 'radarjam[torch]'" in python("-c", code)


@pytest.mark.parametrize(
    ("heading", "config", "inherited"),
    [
        ("torch-ppo", ppo.Config(), ()),
        ("torch-mappo", mappo.Config(), vars(ppo.Config())),
        ("torch-drqn", drqn.Config(), ()),
    ],
)
def test_the_manual_lists_every_setting_with_its_default(heading, config, inherited):
    section = (ROOT / "docs/neural-settings.md").read_text("utf-8").partition(f"## `{heading}`")[2]
    rows = section.partition("| Setting |")[2].partition("\n\n")[0].splitlines()[2:]
    cells = ([cell.strip(" `") for cell in row.split("|")] for row in rows)
    own = {name: value for name, value in vars(config).items() if name not in inherited}
    assert {name: literal_eval(value) for _, name, value, *_ in cells} == own


def test_a_tasks_settings_replace_the_games_and_the_users_replace_both(monkeypatch, tmp_path):
    tables = {("torch-ppo", "mine"): {"n_steps": 3, "n_epochs": 5}}
    monkeypatch.setattr(configs, "task_settings", lambda *key: tables[key])
    env = BudgetedEnv(make("ChannelRadar"), StepBudget(0), RunInfo("mine", 0, 0, tmp_path))
    config = agents.make("torch-ppo", env, n_epochs=7).config
    assert (config.n_envs, config.n_steps, config.n_epochs) == (TUNED["one-hot"]["n_envs"], 3, 7)


def test_a_checkpoint_keeps_an_lstm_but_not_the_device(tmp_path):
    env = make("Pulse", rounds=1)
    agent = trained("torch-ppo-gru", env, 256, memory="lstm", device="cpu:0")
    agent.save(path := tmp_path / "agent.npz")
    assert "device" not in Checkpoint.read(path)[0].settings
    assert_same(episode(env, agents.load(path, env)), episode(env, agent))


@pytest.mark.parametrize(
    ("seat", "modes", "block"),
    [
        ("Pulse", 1, "one-jamming-mode"),
        ("PulseFlat", 2, None),
        ("Round", 2, "round"),
        ("Probe", None, "pap"),
        ("DuelJammer", None, "duel"),
        ("PulseOneHot", None, "one-hot"),
        ("ChannelRadar", None, "one-hot"),
    ],
)
def test_each_kind_of_env_gets_its_tuned_settings(seat, modes, block):
    scenario = short()
    scenario["jammer"]["modes"] = scenario["jammer"]["modes"][:modes]
    env = make(seat, **{"scenario": scenario} if modes else {})
    expected = PPOSettings(**TUNED[block] if block else {})
    assert agents.make("torch-ppo", env).settings == expected


def test_the_benchmark_scores_a_copy_within_its_budget(tmp_path):
    mine = shutil.copy(ppo.__file__, tmp_path / "mine.py")
    words = f"bench --agent {mine.name}:RecurrentPPO --task round --budget 1024 --seeds 1 --out out"
    done = command(*words.split(), cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    run = json.loads(next(tmp_path.rglob("seed-0.json")).read_text())
    assert (run["status"], run["steps"]) == ("done", 1024)
    assert np.mean(run["returns"]) > run["random_return"]
