"""The kinds of environment for which the neural agents have tuned settings."""

from typing import Any

from radarjam_envs.adaptive.hierarchy import form_of


def family_of(env: Any) -> str:
    """One of "pap", "round" and "pulse", which includes the duel. It is "" for other envs."""
    if hasattr(env.unwrapped, "terms"):
        return "pap"
    if (form := form_of(env)) == "round":
        return "round"
    return "pulse" if form or hasattr(env.unwrapped, "arena") else ""
