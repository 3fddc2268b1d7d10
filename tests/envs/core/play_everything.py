"""Print a digest of some play of every env and of every agent that has no neural network."""

import hashlib

import gymnasium as gym
import numpy as np

import radarjam_agents as agents
from radarjam_envs import GYMNASIUM_IDS
from support import NOISE, episode, make, short

SEATS = {
    "probe": "Probe",
    "respond": "Respond",
    "duel": "DuelJammer",
    "pulses": "Pulse",
    "any": "Pulse",
}
PULSES = {"scenario": short(), "intercept": NOISE, "start_mode": "random"}


def show(name, steps):
    numbers = np.concatenate([np.append(step[0], step[1]) for step in steps])
    print(name, hashlib.sha256(numbers.round(9).tobytes()).hexdigest()[:12], type(steps[0][1]))


for env_id in GYMNASIUM_IDS:
    machines = {"generator": {"count": 2, "states": 3, "slip": 0.3, "wariness": 0.4}}
    settings = PULSES | machines if "Pulse" in env_id else PULSES if "Round" in env_id else {}
    length = {"steps": 30} if "Channel" in env_id else {"rounds": 2}
    envs = gym.make_vec(env_id, 2, **length, **settings)
    envs.action_space.seed(0)
    envs.reset(seed=0)
    show(env_id, [envs.step(envs.action_space.sample()) for _ in range(100)])

for name, entry in agents.AGENTS.items():
    if not entry.target.startswith(("sb3", "neural")) and (seat := SEATS.get(entry.plays)):
        env = make(seat, rounds=2, **(PULSES if seat == "Pulse" else {}))
        agent = agents.make(name, env, seed=1)
        agents.train(agent, env, 200)
        show(name, episode(env, agent))

for name, settings in (
    ("model-aware", {}),
    ("planner", {"clones": 1, "episode_clones": 1, "batch_rounds": 2, "replays": 1}),
):
    env = make("Pulse", scenario="hopper", rounds=2, intercept={"window_mhz": 1500}, **machines)
    agent = agents.make(name, env, seed=1, **settings)
    agents.train(agent, env, 200)
    show(name, episode(env, agent))
