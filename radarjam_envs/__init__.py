"""Radar-versus-jammer environments. Importing this package registers them."""

from typing import TYPE_CHECKING, Any

import gymnasium
import pettingzoo

if TYPE_CHECKING:
    from radarjam_envs.adaptive.pulses import Pulse
    from radarjam_envs.adaptive.rules import Rules

__all__ = ["GYMNASIUM_IDS", "PETTINGZOO_IDS", "Pulse", "Rules"]

GYMNASIUM_IDS = {
    "RadarJam/Pulse-v0": "adaptive.envs:Pulse",
    "RadarJam/PulseFlat-v0": "adaptive.envs:PulseFlat",
    "RadarJam/PulseOneHot-v0": "adaptive.envs:PulseOneHot",
    "RadarJam/Round-v0": "adaptive.envs:Round",
    "RadarJam/Probe-v0": "pap.envs:Probe",
    "RadarJam/ProbeFlat-v0": "pap.envs:ProbeFlat",
    "RadarJam/Respond-v0": "pap.envs:Respond",
    "RadarJam/DuelRadar-v0": "duel.envs:DuelRadar",
    "RadarJam/DuelJammer-v0": "duel.envs:DuelJammer",
    "RadarJam/DuelRadarFlat-v0": "duel.envs:DuelRadarFlat",
    "RadarJam/DuelJammerFlat-v0": "duel.envs:DuelJammerFlat",
    "RadarJam/DuelRadarOneHot-v0": "duel.envs:DuelRadarOneHot",
    "RadarJam/DuelJammerOneHot-v0": "duel.envs:DuelJammerOneHot",
    "RadarJam/ChannelRadar-v0": "channels.envs:ChannelRadar",
    "RadarJam/ChannelJammer-v0": "channels.envs:ChannelJammer",
}
PETTINGZOO_IDS = {
    "radarjam/pap-v0": "pap.envs:Pap",
    "radarjam/duel-v0": "duel.envs:Duel",
    "radarjam/channels-v0": "channels.envs:Channel",
}

for _id, _stem in GYMNASIUM_IDS.items():
    # The environments check their own input and call order, so `gym.make` adds no wrapper.
    gymnasium.register(
        _id,
        entry_point=f"{__name__}.{_stem}Env",
        vector_entry_point=f"{__name__}.{_stem}VectorEnv",
        order_enforce=False,
        disable_env_checker=True,
    )

for _id, _stem in PETTINGZOO_IDS.items():
    pettingzoo.register("aec", _id, f"{__name__}.{_stem}AECEnv")
    pettingzoo.register("parallel", _id, f"{__name__}.{_stem}ParallelEnv")


def __getattr__(name: str) -> Any:
    """Import `Rules` and `Pulse` on first use, so that registering needs no Numba."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from radarjam_envs.adaptive import rules

    return getattr(rules, name)
