"""Each built-in task's Gymnasium id. It imports no task, so that registering is quick."""

import gymnasium as gym

NAMESPACE = "RadarJamTask"

_NAMES_AND_VERSIONS = """
    paper-v1 escape-v1 round-v1 fine-grid-v1 noisy-v1 hidden-mode-v1 shifting-v1 unseen-radars-v1
    pap-v1 pap-noisy-v2 wary-v1 narrow-receiver-v1 wary-narrow-v1 unseen-wary-v1 markov-modes-v1
    duel-radar-v1 duel-jammer-v1 pap-drift-v1 evade-v1 share-band-v1 radar-team-v1 jammer-team-v1
    core-wary-v1 core-narrow-v1 core-wary-narrow-v1 core-duel-v1 core-drift-v1
"""
TASK_IDS = tuple(f"{NAMESPACE}/{each}" for each in _NAMES_AND_VERSIONS.split())


def register_tasks() -> None:
    """Register every id in `TASK_IDS`."""
    for task_id in TASK_IDS:
        gym.register(
            task_id,
            entry_point="radarjam_bench.scoring.task_envs:make_env",
            vector_entry_point="radarjam_bench.scoring.task_envs:make_vector_env",
            kwargs={"task": gym.envs.registration.parse_env_id(task_id)[1]},
            order_enforce=False,
            disable_env_checker=True,
        )
