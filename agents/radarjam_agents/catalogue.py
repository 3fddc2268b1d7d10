"""Every built-in agent's entry, by name. Reading it imports no agent's module."""

from radarjam_agents import channels, duel, jammers, neural, pap
from radarjam_agents.entry import Entry

AGENTS = {
    "random": Entry("uniform:Random", "any", "Uniform over the action space"),
    **jammers.AGENTS,
    **pap.AGENTS,
    **duel.AGENTS,
    **channels.AGENTS,
    **neural.AGENTS,
}
