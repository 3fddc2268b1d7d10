"""Radars and jammers for the principal-agent game."""

from radarjam_agents.entry import Entry

_TERMS = "The game's terms, and the form of the jammer's utility"
_OWN_UTILITY = "The game's terms, and its own utility"

AGENTS = {
    "informed": Entry(
        "pap.radars:Informed",
        "probe",
        "Protocol 1: knows θ",
        knows="The game's terms and the jammer's utility, and is told the hidden θ",
    ),
    "fixed-guess": Entry(
        "pap.radars:FixedGuess", "probe", "Never revises its first estimate", _TERMS
    ),
    "max-margin": Entry("pap.max_margin:MaxMargin", "probe", "Protocol 2, with dither", _TERMS),
    "first-order": Entry(
        "pap.first_order:FirstOrder", "probe", "Inverts the best response", _TERMS
    ),
    "bayesian": Entry(
        "pap.bayesian:Bayesian", "probe", "Follows θ through noise and drift", _TERMS
    ),
    "robust": Entry("pap.robust:Robust", "probe", "Trusts only what the jammer pays for", _TERMS),
    "best-response": Entry(
        "pap.jammers:BestResponse", "respond", "Maximises its utility", _OWN_UTILITY
    ),
    "noisy-response": Entry(
        "pap.jammers:NoisyResponse", "respond", "The same, plus noise", _OWN_UTILITY
    ),
    "shading": Entry(
        "pap.jammers:Shading", "respond", "Answers so as to mislead the radar", _OWN_UTILITY
    ),
    "deceptive": Entry(
        "pap.deceptive:Deceptive",
        "respond",
        "Plans its lies for this radar",
        knows="The game's terms, its own utility, and which lies mislead a radar that estimates θ",
    ),
}
