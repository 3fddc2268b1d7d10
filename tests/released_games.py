"""Seeded play in the games, as digests. Run this file under a release to print that release's."""

import hashlib
import json

import gymnasium as gym
import numpy as np
import pettingzoo

import radarjam_agents as agents
from radarjam_envs.duel.envs import DuelBatch


def python_uniform(env, seed):
    return agents.make("uniform", env, seed)


def python_bot(env, seed):
    return agents.make("match-one", env, seed)


DUEL = {"rounds": 2, "start_mode": "random", "hop_cost": 0.3}
DEAF = DUEL | {"intercept": {"miss": 0.2, "carrier_mhz": 30}}
PAP = {"rounds": 7, "response_noise": 0.05, "theta_drift": 0.02}
VIEWS = {
    "pulse": ("Pulse", {"rounds": 1, "start_mode": "random"}),
    "round": ("Round", {"rounds": 3}),
    "round, dql inside": ("Round", {"rounds": 3, "inner": "dql"}),
    "round, oracle in Python": ("Round", {"rounds": 3, "inner": ["oracle", "follower"]}),
    "radar, default": ("DuelRadar", DUEL),
    "radar, bots": ("DuelRadar", DEAF | {"opponent": {"match-two": 2, "markov-ring": 1}}),
    "jammer, bots": ("DuelJammer", DEAF | {"opponent": ["cycle-dwell", "steady-spells", "evade"]}),
    "jammer, learners": ("DuelJammer", DUEL | {"opponent": ["exp3", "scripted", "equilibrium"]}),
    "radar, counterfactual": ("DuelRadar", DEAF | {"opponent": "counterfactual"}),
    "radar, Python uniform": ("DuelRadar", DUEL | {"opponent": python_uniform}),
    "jammer, batched bot": ("DuelJammer", DUEL | {"opponent": python_bot}),
    "probe": ("Probe", PAP),
    "probe, shading": ("Probe", PAP | {"opponent": ["noisy-response", "shading"]}),
    "probe, deceptive": ("Probe", {"rounds": 7, "opponent": "deceptive"}),
    "respond": ("Respond", {"rounds": 7}),
    "respond, drift": ("Respond", PAP),
    "respond, learners": ("Respond", PAP | {"opponent": ["bayesian", "informed"]}),
}


def digest(values):
    def numbers(value):
        if isinstance(value, dict):
            return [numbers(value[key]) for key in sorted(value)]
        if isinstance(value, tuple | list) or getattr(value, "dtype", None) == "O":
            return [numbers(each) for each in value]
        return value if value is None else (np.asarray(value, float).round(5) + 0.0).tolist()

    return hashlib.sha256(json.dumps(numbers(values)).encode()).hexdigest()[:12]


def play_view(name, settings):
    steps = 10 if name == "Round" else 20 if name in ("Probe", "Respond") else 220
    env = gym.make(f"RadarJam/{name}-v0", **settings)
    env.action_space.seed(0)
    seen = [env.reset(seed=4)]
    for _ in range(steps):
        seen.append(
            env.reset() if seen[-1][3:4] == (True,) else env.step(env.action_space.sample())
        )
    for mode in ("NextStep", "SameStep"):
        envs = gym.make_vec(f"RadarJam/{name}-v0", 3, autoreset_mode=mode, **settings)
        envs.action_space.seed(0)
        seen += [envs.reset(seed=4), *(envs.step(envs.action_space.sample()) for _ in range(steps))]
    return digest(seen)


def play_parallel(name, settings):
    env = pettingzoo.make("parallel", f"radarjam/{name}-v0", **settings)
    space, seen = env.action_space("radar_0"), [env.reset(seed=4)]
    space.seed(0)
    while env.agents:
        seen += [env.step({agent: space.sample() for agent in env.agents}), env.state()]
    return digest(seen)


def play_batch(mode):
    games = DuelBatch(3, autoreset_mode=mode, **DEAF)
    games.action_space.seed(0)
    seen = [games.reset(seed=4)]
    for _ in range(220):
        seen.append(games.step({name: games.action_space.sample() for name in games.agents}))
    return digest(seen)


CASES = {name: (play_view, *case) for name, case in VIEWS.items()} | {
    "duel-v0": (play_parallel, "duel", DEAF),
    "pap-v0": (play_parallel, "pap", PAP),
    "batch, next step": (play_batch, "NextStep"),
    "batch, same step": (play_batch, "SameStep"),
}

if __name__ == "__main__":
    print(json.dumps({name: play(*given) for name, (play, *given) in CASES.items()}, indent=2))
