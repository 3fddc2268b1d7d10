"""Play at each stated limit, and be refused just past it, with 3 GB of memory to spare."""

import resource
from pathlib import Path

import gymnasium as gym
import pytest

import radarjam_agents
from radarjam_envs.adaptive.scenario import load_scenario

in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 3 * 2**30,) * 2)


def scenario(pulses=100, modes=1, cycle=3, jamming_modes=1, carriers=2, delays=2):
    data = load_scenario("paper").model_dump()
    level, jamming = data["radar"]["levels"][0], data["jammer"]["modes"][0]
    slide = {"slide": {"start": 8000, "step": 1, "stop": 7999 + cycle}}
    mode = level["modes"][0] | {"pri_us": 1000, "carrier_mhz": slide}
    data["radar"]["levels"] = [level | {"dwell_ms": pulses, "modes": [mode] * modes}]
    jamming["carrier_mhz"] = {"start": 8000, "step": 1, "stop": 7999 + carriers}
    jamming["delay_us"] = {"start": 800, "step": 1, "stop": 799 + delays}
    data["jammer"]["modes"] = [jamming | {"name": str(n)} for n in range(jamming_modes)]
    return {"scenario": data}


def machine(states, successors=1):
    settings = scenario()
    rows = [{"name": str(n), "if_jammed": "0"} for n in range(states)]
    rows[0]["next"] = dict.fromkeys(map(str, range(successors)), 1)
    settings["scenario"]["radar"]["levels"][0]["modes"][0] |= {"carrier_mhz": 8000, "states": rows}
    return settings


def play(name, num_envs=2, **settings):
    envs = gym.make_vec(f"RadarJam/{name}-v0", num_envs, **settings)
    assert envs.reset(seed=0)[0] in envs.observation_space
    assert envs.step(envs.action_space.sample())[0] in envs.observation_space


for name, limit, settings in (
    ("Round", 10_000, lambda n: scenario(pulses=n)),
    ("Round", 256, lambda n: scenario(modes=n, pulses=10_000, cycle=10_000)),
    ("Pulse", 10_000, lambda n: scenario(cycle=n) | {"random_phase": True}),
    ("Round", 16, lambda n: scenario(jamming_modes=n)),
    ("Round", 4096, lambda n: scenario(carriers=n)),
    ("PulseFlat", 1000, lambda n: scenario(carriers=1000, delays=n)),
    ("Pulse", 2**20, lambda n: {"num_envs": n}),
    ("Pulse", 4096, lambda n: {"generator": {"count": n}}),
    ("Pulse", 1000, lambda n: {"reward": "effectiveness", "evaluation": {"window": n}}),
    ("Pulse", 4096, lambda n: machine(states=min(n, 9999))),
    ("Round", 4096, lambda n: machine(states=4096, successors=min(n, 9999))),
    (
        "Pulse",
        4095,
        lambda n: {"generator": {"count": 1, "states": n, "wariness": 0.5}} | scenario(),
    ),
    ("Probe", 1024, lambda n: {"channels": n, "history": 1000}),
    ("Probe", 1000, lambda n: {"history": n}),
):
    play(name, **settings(limit))
    for past in (limit + 1, 1000 * limit):
        with pytest.raises(ValueError, match=r"limit|at most|less than"):
            play(name, **settings(past))

with pytest.raises(ValueError, match="past"):
    play("Probe", 2**20, channels=1024)

for agent in ("dql", "counterfactual", "chaos-ga"):
    env = gym.make("RadarJam/PulseFlat-v0", **scenario(carriers=1000, delays=1000))
    radarjam_agents.make(agent, env).learn(1000)
with pytest.raises(ValueError, match="table is past"):
    radarjam_agents.make(
        "q-learning",
        gym.make("RadarJam/Pulse-v0", **scenario(carriers=1000, delays=1000), generator={}),
    ).learn(10**6)
