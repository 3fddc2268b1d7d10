"""Radar-versus-jammer environments. Importing this package registers them."""

import gymnasium
import pettingzoo

for _name, _stem in {
    "Pulse": "adaptive.envs:Pulse",
    "PulseFlat": "adaptive.envs:PulseFlat",
    "Round": "adaptive.envs:Round",
}.items():
    # The environments check their own input and call order, so `gym.make` adds no wrapper.
    gymnasium.register(
        f"RadarJam/{_name}-v0",
        entry_point=f"radarjam_envs.{_stem}Env",
        vector_entry_point=f"radarjam_envs.{_stem}VectorEnv",
        order_enforce=False,
        disable_env_checker=True,
    )
