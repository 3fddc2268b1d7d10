"""Any built-in agent, at play in a small env."""

import radarjam_agents as agents
from support import machine, make, short


def env_for(name):
    """A small env that the agent plays."""
    plays = agents.AGENTS[name].plays
    if plays == "machines":
        hops = [
            {"name": "low", "next": "low", "if_jammed": "high"},
            {"name": "high", "carrier_mhz": 9500},
        ]
        scenario = machine(hops, dwell_ms=10)
        spot = scenario["jammer"]["modes"][0] | {"carrier_mhz": [8500, 9500], "delay_us": 1100}
        scenario["jammer"]["modes"] = [spot]
        return make("PulseFlat", scenario=scenario, rounds=3)
    if plays == "channels":
        game = {"background": {"on": 0.2, "off": 0.3}, "jammers": {"played_by": "ring"}}
        return make("ChannelRadar", channels=4, steps=12, **game)
    seats = {"probe": "Probe", "respond": "Respond", "duel": "DuelJammer", "Box actions": "Probe"}
    if plays in seats:
        return make(seats[plays], rounds=2 if plays == "duel" else 4)
    return make("PulseFlat", scenario=short(), rounds=3)


def steps(env, agent, observation, count):
    """Play on for `count` steps, over the ends of episodes, and yield each."""
    for _ in range(count):
        step = env.step(agent.act(observation))
        getattr(agent, "observe", lambda *_: None)(*step[:4])
        observation = step[0]
        if step[2] or step[3]:
            observation = env.reset()[0]
            getattr(agent, "reset", lambda: None)()
        yield observation, step[1]


def under_way(name):
    """An env, an agent in the middle of a round of it, and the observation."""
    agent = agents.make(name, env := env_for(name), seed=3)
    return env, agent, list(steps(env, agent, env.reset(seed=0)[0], 7))[-1][0]
