"""Agents for the channel game: its scripts, the classic informed players, and its reference."""

from radarjam_agents.entry import Entry
from radarjam_envs.channels.catalogue import SCRIPTS, Script


def _summary(kind: type[Script]) -> str:
    return f"A script. {kind.__doc__}".removesuffix(".")


AGENTS = {
    **{
        name: Entry(f"channels.scripts:{kind.__name__}", "channels", _summary(kind))
        for name, kind in SCRIPTS.items()
        if name != "random"
    },
    "myopic": Entry("channels.myopic:Myopic", "channels", "The best move by its belief"),
    "thompson": Entry("channels.bandits:Thompson", "channels", "Selfish Thompson sampling"),
    "musical-chairs": Entry(
        "channels.bandits:MusicalChairs", "channels", "Explores, then takes a channel of its own"
    ),
    "channel-oracle": Entry(
        "channels.oracle:ChannelOracle", "channels", "Is told the hidden state"
    ),
}
