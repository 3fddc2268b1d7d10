"""Agents with a neural network. Importing this package does not import torch."""

from radarjam_agents.entry import Entry

AGENTS = {
    "torch-ppo": Entry("neural.agents:TorchPPO", "any", "PPO in one file of plain torch"),
    "torch-ppo-gru": Entry("neural.agents:TorchPPOGRU", "any", "torch-ppo with a memory"),
    "torch-mappo": Entry("neural.agents:TorchMAPPO", "any", "PPO whose critic reads `state()`"),
    "torch-drqn": Entry("neural.agents:TorchDRQN", "Discrete actions", "Recurrent Q-learning"),
    "ppo": Entry("sb3.agents:PPO", "any", "Stable-Baselines3"),
    "a2c": Entry("sb3.agents:A2C", "any", "Stable-Baselines3"),
    "dqn": Entry("sb3.agents:DQN", "Discrete actions", "Stable-Baselines3"),
    "sac": Entry("sb3.agents:SAC", "Box actions", "Stable-Baselines3"),
    "recurrent-ppo": Entry("sb3.agents:RecurrentPPO", "any", "SB3-Contrib"),
}
