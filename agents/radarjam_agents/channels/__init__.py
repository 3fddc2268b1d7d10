"""Agents for the channel game: its scripts, the classic informed players, and its reference."""

from radarjam_agents.entry import Entry
from radarjam_envs.channels.catalogue import SCRIPTS, Script


def _summary(kind: type[Script]) -> str:
    return f"A script. {kind.__doc__}".removesuffix(".")


AGENTS = {
    **{
        name: Entry(
            f"channels.scripts:{kind.__name__}",
            "channels",
            _summary(kind),
            knows="What its moves and readings mean",
        )
        for name, kind in SCRIPTS.items()
        if name != "random"
    },
    "myopic": Entry(
        "channels.myopic:Myopic",
        "channels",
        "The best move by its belief",
        knows="The game's keys, with the background's chains",
    ),
    "thompson": Entry(
        "channels.bandits:Thompson",
        "channels",
        "Selfish Thompson sampling",
        knows="The game's keys, and that each channel is busy with a steady chance",
    ),
    "musical-chairs": Entry(
        "channels.bandits:MusicalChairs",
        "channels",
        "Explores, then takes a channel of its own",
        knows="The game's keys, with the number of radars",
    ),
    "channel-oracle": Entry(
        "channels.oracle:ChannelOracle",
        "channels",
        "Takes the move that is best for its side",
        knows="The game's keys and scripts, and is told the hidden state",
    ),
}
