import pickle
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from stable_baselines3.common.torch_layers import FlattenExtractor

import radarjam_agents as agents
from radarjam_agents.checkpoint import Checkpoint
from radarjam_envs.adaptive.wrappers import PhysicalObservation
from support import assert_same, make


class Scaled(FlattenExtractor):
    def __init__(self, observation_space, gain):
        super().__init__(observation_space)
        self.gain = gain

    def forward(self, observations):
        return self.gain * super().forward(observations)


class Bent(torch.nn.Softsign):
    pass


class Marked(ReplayBuffer):
    def __init__(self, *arguments, mark, **keywords):
        super().__init__(*arguments, **keywords)


ON_POLICY = {"n_envs": 2, "n_steps": 8}
OFF_POLICY = {"n_envs": 2, "learning_starts": 4, "train_freq": (4, "step"), "gradient_steps": 1}
OWN = {
    "activation_fn": Bent,
    "features_extractor_class": Scaled,
    "features_extractor_kwargs": {"gain": np.float32(3)},
    "optimizer_class": RMSpropTFLike,
}


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a2c", ON_POLICY | {"policy_kwargs": OWN, "device": torch.device("cpu")}),
        ("a2c", ON_POLICY | {"max_grad_norm": np.inf, "gamma": np.float32(0.5), "use_sde": True}),
        ("ppo", ON_POLICY | {"batch_size": np.int64(8), "policy_kwargs": {"net_arch": (8, 8)}}),
        ("recurrent-ppo", ON_POLICY | {"batch_size": 8, "clip_range": lambda left: 0.2 * left}),
        ("dqn", OFF_POLICY | {"replay_buffer_class": Marked, "replay_buffer_kwargs": {"mark": 1}}),
        ("sac", OFF_POLICY | {"action_noise": NormalActionNoise(np.zeros(4), np.ones(4))}),
    ],
)
@pytest.mark.parametrize("wrap", [lambda env: env, gym.Wrapper])
def test_a_setting_that_trains_also_saves_and_loads(name, settings, wrap, tmp_path):
    env = wrap(make("Round" if name == "dqn" else "Probe"))
    agent = agents.make(name, env, **settings)
    agent.learn(16)
    agent.eval()
    agent.save(tmp_path / "first")
    agents.load(tmp_path / "first", env).save(tmp_path / "second")
    loaded, observation = agents.load(tmp_path / "second", env), env.reset(seed=0)[0]
    assert_same(loaded.act(observation), agent.act(observation))
    assert getattr(loaded.model, "max_grad_norm", 0) == getattr(agent.model, "max_grad_norm", 0)
    loaded.learn(16)


@pytest.mark.parametrize(
    "policy",
    [
        {"activation_fn": partial(torch.nn.LeakyReLU, 0.1)},
        {"features_extractor_class": Scaled, "features_extractor_kwargs": {"gain": torch.ones(1)}},
    ],
)
def test_a_setting_that_no_checkpoint_holds_is_refused_before_training(policy):
    with pytest.raises(ValueError, match=rf"{list(policy)[-1]}: a checkpoint holds no code"):
        agents.make("ppo", make("Round"), policy_kwargs=policy)


def test_a_class_named_in_a_checkpoint_is_never_imported(tmp_path):
    agents.make("a2c", env := make("Round")).save(path := tmp_path / "odd.npz")
    header, arrays = Checkpoint.read(path)
    for name in ("this:Zen", "builtins:dict"):
        header.settings["algorithm"]["policy_kwargs"]["activation_fn"] = name
        header.write(path, arrays)
        with pytest.raises(ValueError, match=rf"odd\.npz.*import or define the class {name}"):
            agents.load(path, env)


def test_spaces_that_sb3_cannot_take_are_refused():
    for env in (PhysicalObservation(make("Round")), gym.wrappers.ClipAction(make("Probe"))):
        with pytest.raises(agents.UnsupportedEnv, match=r"FlattenObservation|ClipAction"):
            agents.make("ppo", env)


def test_an_agent_under_a_wrapper_can_be_pickled():
    agent = agents.make("a2c", gym.Wrapper(make("Round")), **ON_POLICY)
    twin = pickle.loads(pickle.dumps(agent))
    twin.learn(16)
    assert twin.model.num_timesteps == 16


def test_one_hot_envs_take_the_channel_games_settings():
    found, expected = (
        agents.make("ppo", env).settings
        for env in (make("PulseOneHot", scenario="hopper"), make("ChannelRadar"))
    )
    assert found == expected != agents.make("ppo", gym.make("CartPole-v1")).settings
