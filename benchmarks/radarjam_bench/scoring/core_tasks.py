"""The core suite's own tasks. It also has some of the channel game's.

A general agent plays the first of a task's `envs`. The others are the same world, for informed
agents, which read its observations by name.
"""

from radarjam_bench.scoring.channel_tasks import EVADE, JAMMER_TEAM, RADAR_TEAM
from radarjam_bench.scoring.machine_tasks import WARY, machines, states_dial
from radarjam_bench.scoring.pap_tasks import PAP_DRIFT
from radarjam_bench.scoring.task import PULSES, Task
from radarjam_envs.duel.bots.catalogue import BOTS

CORE_WARY = WARY.changed(
    name="core-wary",
    envs=("RadarJam/PulseOneHot-v0", *PULSES),
    settings=machines(288, slip=0.1, wariness=0.35),
    budget=1_000_000,
    episodes=5,
    dial=states_dial(36, 72, 144, 288),
)

CORE_NARROW = CORE_WARY.changed(
    name="core-narrow",
    tests="Hidden state, when the jammer hears only where it points",
    settings=machines(96, slip=0.2, wariness=0.0, hears=1),
    dial=states_dial(24, 48, 96, 192),
)

CORE_WARY_NARROW = CORE_WARY.changed(
    name="core-wary-narrow",
    tests="Restraint and hidden state together",
    settings=machines(96, slip=0.1, wariness=0.35, hears=3),
    dial=CORE_NARROW.dial,
)

CORE_DUEL = Task(
    name="core-duel",
    version=1,
    tests="Telling which of many opponents it faces, and exploiting that one",
    envs=("RadarJam/DuelJammerOneHot-v0", "RadarJam/DuelJammer-v0"),
    settings={"scenario": "hopper", "rounds": 2, "opponent": list(BOTS)},
    episode_settings=tuple({"opponent": name} for name in BOTS),
    budget=1_000_000,
    episodes=3,
    best="clairvoyant",
    floor="equilibrium",
)

CORE_DRIFT = PAP_DRIFT.changed(
    name="core-drift",
    envs=("RadarJam/ProbeFlat-v0", "RadarJam/Probe-v0"),
    settings=PAP_DRIFT.settings | {"response_noise": 0.3, "theta_drift": 0.05},
    budget=1_000_000,
)

CORE_TASKS = CORE_WARY, CORE_NARROW, CORE_WARY_NARROW, CORE_DUEL, CORE_DRIFT
CORE = *CORE_TASKS, EVADE, RADAR_TEAM, JAMMER_TEAM
