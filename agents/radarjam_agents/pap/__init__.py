"""Radars and jammers for the principal-agent game."""

from radarjam_agents.entry import Entry

AGENTS = {
    "informed": Entry("pap.radars:Informed", "probe", "Protocol 1: knows θ"),
    "fixed-guess": Entry("pap.radars:FixedGuess", "probe", "Never revises its first estimate"),
    "max-margin": Entry("pap.max_margin:MaxMargin", "probe", "Protocol 2, with dither"),
    "first-order": Entry("pap.first_order:FirstOrder", "probe", "Inverts the best response"),
    "bayesian": Entry("pap.bayesian:Bayesian", "probe", "Follows θ through noise and drift"),
    "robust": Entry("pap.robust:Robust", "probe", "Trusts only what the jammer pays for"),
    "best-response": Entry("pap.jammers:BestResponse", "respond", "Maximises its utility"),
    "noisy-response": Entry("pap.jammers:NoisyResponse", "respond", "The same, plus noise"),
    "shading": Entry("pap.jammers:Shading", "respond", "Answers so as to mislead the radar"),
    "deceptive": Entry("pap.deceptive:Deceptive", "respond", "Plans its lies for this radar"),
}
