"""Agents for either side of the duel, and its exact one-pulse solution."""

from radarjam_agents.entry import Entry
from radarjam_envs.duel.bots.catalogue import BOTS

AGENTS = {
    "scripted": Entry("duel.fixed:Scripted", "duel", "The scenario's patterns, or follower"),
    "uniform": Entry("duel.fixed:Uniform", "duel", "Uniform over its mode's own choices"),
    "equilibrium": Entry("duel.fixed:Equilibrium", "duel", "Solves each one-pulse game"),
    "exp3": Entry("duel.exp3:Exp3", "duel", "An adversarial bandit"),
    "regret-matching": Entry("duel.regret_matching:RegretMatching", "duel", "No-regret learning"),
    "ensemble": Entry("duel.ensemble:Ensemble", "duel", "Models its rival, or else plays safe"),
    "clairvoyant": Entry("duel.clairvoyant:Clairvoyant", "duel", "Reads a bot's next distribution"),
    **{
        name: Entry(f"duel.bots:{name.title().replace('-', '')}", "duel", f"A bot. {bot.summary}")
        for name, bot in BOTS.items()
    },
}
