"""Jammers for the adaptive radar, one file an algorithm."""

from radarjam_agents.entry import Entry

_RULES = "Its equipment, and how a pulse is scored"

AGENTS = {
    "oracle": Entry(
        "jammers.oracle:Oracle",
        "pulses",
        "Reads the radar's hidden state",
        knows="The radar's tables, and is told its hidden state",
    ),
    "follower": Entry("jammers.follower:Follower", "pulses", "Aims at the last pulse", _RULES),
    "dql": Entry("jammers.dql:DQL", "pulses", "Mode, frequency and time tables", _RULES),
    "dql-paper": Entry("jammers.dql:PaperDQL", "pulses", "dql with the printed settings", _RULES),
    "q-learning": Entry(
        "jammers.q_learning:QLearning", "pulses", "One table of joint actions", _RULES
    ),
    "q-learning-paper": Entry(
        "jammers.q_learning:PaperQLearning",
        "pulses",
        "q-learning with the printed settings",
        _RULES,
    ),
    "chaos-ga": Entry("jammers.chaos_ga:ChaosGA", "pulses", "A chaotic genetic algorithm", _RULES),
    "n-gram": Entry(
        "jammers.n_gram:NGram", "pulses", "Repeats what followed the longest match", _RULES
    ),
    "planner": Entry(
        "jammers.planner:planner",
        "machines",
        "Fits a model, and plans",
        knows="Its equipment, and how a wary radar reacts, with the generator's own constants",
    ),
    "ring-em": Entry(
        "jammers.rings:RingEM",
        "machines",
        "Fits a ring with slips, and plans",
        knows="Its equipment, and the generator's shape, constants and rough size",
    ),
    "model-aware": Entry(
        "jammers.model_aware:ModelAware",
        "machines",
        "Plans on an exact belief",
        knows="The rules, and the tables of the very radar that it faces",
    ),
    "counterfactual": Entry(
        "jammers.counterfactual:Counterfactual",
        "pulses",
        "Scores every action on every pulse",
        _RULES,
    ),
}
