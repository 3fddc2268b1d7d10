"""The channel game's tasks. In all but `radar-team`, each run's seed draws its own opponents."""

from functools import partial
from typing import Any

import numpy as np

from radarjam_bench.scoring.task import Dial, Task, whole_number
from radarjam_envs.channels.settings import ChannelSettings
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.streams import scramble

RADAR_VIEW, JAMMER_VIEW = ("RadarJam/ChannelRadar-v0",), ("RadarJam/ChannelJammer-v0",)
CHANNELS = 8


def _drawn_by(opponents: Any, name: str, *values: int) -> Dial:
    """A dial that is an argument of the function that draws a run's opponents."""
    return Dial(
        name, values, lambda value: {}, lambda value: partial(opponents, whole_number(name, value))
    )


def _ring_and_chaser(states: int, seed: int) -> dict[str, Any]:
    ring = f"ring(states={states}, slip=0.05, seed={seed}, moves={[*range(CHANNELS)]})"
    return {"jammers": {"played_by": [ring, f"chase(moves={[*range(CHANNELS, 2 * CHANNELS)]})"]}}


_SPOTS = np.eye(CHANNELS, dtype=int)
_ALL_BUT_TWO = 1 - _SPOTS - np.roll(_SPOTS, 1, axis=1)

EVADE = Task(
    name="evade",
    version=1,
    tests="Finding the gaps in hidden jamming, from its own channel alone",
    envs=RADAR_VIEW,
    settings={
        "channels": CHANNELS,
        "radars": {"senses": "own"},
        "jammers": {"count": 2, "moves": [*_ALL_BUT_TWO.tolist(), *_SPOTS.tolist()]},
    },
    run_settings=partial(_ring_and_chaser, 256),
    budget=1_000_000,
    episodes=20,
    best="channel-oracle",
    dial=_drawn_by(_ring_and_chaser, "states", 32, 64, 128, 256),
)


def _bursty_users(burst: int, seed: int) -> dict[str, Any]:
    """Each channel is busy for 20% to 60% of the time, in bursts of 1/2 to 3/2 of `burst` steps."""
    if burst < 4:
        raise InputError("share-band's bursts must last at least 4 steps")
    bits = scramble(np.arange(2 * CHANNELS, dtype=np.uint64) + np.uint64(2 * CHANNELS * seed))
    duties, lengths = (bits * 2.0**-64).reshape(2, CHANNELS)
    duties, off = 0.2 + 0.4 * duties, 1 / (burst * (0.5 + lengths))
    on = off * duties / (1 - duties)
    return {"background": {"on": on.round(4).tolist(), "off": off.round(4).tolist()}}


SHARE_BAND = EVADE.changed(
    name="share-band",
    tests="Choosing a band's place and width among bursty users",
    settings={
        "channels": CHANNELS,
        "collision_cost": 1,
        "radars": {"senses": "own", "widths": [1, 2, 3, 4]},
        "jammers": {"count": 0},
    },
    run_settings=partial(_bursty_users, 16),
    dial=_drawn_by(_bursty_users, "burst", 4, 8, 16, 32),
)

RADAR_TEAM = EVADE.changed(
    name="radar-team",
    tests="Sharing channels of unknown worth, without talking",
    settings={
        "channels": CHANNELS,
        "background": {"busy": [0, 1]},
        "radars": {"count": 4, "senses": "own", "identity": False},
        "jammers": {"count": 0},
    },
    team=True,
    budget=500_000,
    run_settings=None,
    dial=Dial(
        "radars", (2, 3, 4, 6), lambda count: {"radars": {"count": whole_number("radars", count)}}
    ),
)


def _rings(states: int, seed: int) -> dict[str, Any]:
    rings = [f"ring(states={states}, slip=0.1, seed={3 * seed + seat})" for seat in range(3)]
    return {"radars": {"played_by": rings}}


JAMMER_TEAM = EVADE.changed(
    name="jammer-team",
    tests="Dividing several hidden radars among a team",
    envs=JAMMER_VIEW,
    settings={"channels": 9, "radars": {"count": 3}, "jammers": {"count": 3, "team": True}},
    team=True,
    budget=500_000,
    run_settings=partial(_rings, 16),
    dial=_drawn_by(_rings, "states", 8, 16, 32, 64),
)

CHANNEL_TASKS = EVADE, SHARE_BAND, RADAR_TEAM, JAMMER_TEAM


def task_of_scenario(name: str, settings: ChannelSettings) -> Task:
    """The task of playing the seats that a scenario leaves open, which must be of one side."""
    radars, jammers = (side.seats().count(None) for side in (settings.radars, settings.jammers))
    if bool(radars) == bool(jammers):
        raise InputError(f"{name}: as a task, played_by must leave the seats of just one side open")
    return EVADE.changed(
        name=name,
        version=0,
        tests="A scenario file",
        envs=RADAR_VIEW if radars else JAMMER_VIEW,
        settings=settings.model_dump(mode="json", exclude_unset=True),
        team=radars + jammers > 1,
        run_settings=None,
        dial=None,
    )
