"""Agents for either side of the duel, and its exact one-pulse solution."""

from radarjam_agents.entry import Entry
from radarjam_envs.duel.bots.catalogue import BOTS

_PAYOFFS = "Both sides' choices, and their payoffs"

AGENTS = {
    "scripted": Entry(
        "duel.fixed:Scripted",
        "duel",
        "The scenario's patterns, or follower",
        knows="The scenario, and how a pulse is scored",
    ),
    "uniform": Entry(
        "duel.fixed:Uniform",
        "duel",
        "Uniform over its mode's own choices",
        knows="Which choices each mode has",
    ),
    "equilibrium": Entry("duel.fixed:Equilibrium", "duel", "Solves each one-pulse game", _PAYOFFS),
    "exp3": Entry("duel.exp3:Exp3", "duel", "An adversarial bandit", _PAYOFFS),
    "regret-matching": Entry(
        "duel.regret_matching:RegretMatching", "duel", "No-regret learning", _PAYOFFS
    ),
    "ensemble": Entry(
        "duel.ensemble:Ensemble",
        "duel",
        "Models its rival, or else plays safe",
        knows="The payoffs, and the bots' shapes: its models mirror even the held-out ones",
    ),
    "clairvoyant": Entry(
        "duel.clairvoyant:Clairvoyant",
        "duel",
        "Reads a bot's next distribution",
        knows="The payoffs, and is told which bot it faces and its hidden state",
    ),
    **{
        name: Entry(
            f"duel.bots:{name.title().replace('-', '')}", "duel", f"A bot. {bot.summary}", _PAYOFFS
        )
        for name, bot in BOTS.items()
    },
}
