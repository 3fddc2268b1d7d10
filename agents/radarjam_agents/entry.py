"""A line of the registry."""

from typing import NamedTuple


class Entry(NamedTuple):
    """Where an agent lives, and what `radarjam list` says of it."""

    target: str
    plays: str
    summary: str
    knows: str = ""
    """What it knows in advance, beyond spaces, observations and rewards. It is empty for a general
    agent, and any other is informed."""
