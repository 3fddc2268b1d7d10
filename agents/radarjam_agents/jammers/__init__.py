"""Jammers for the adaptive radar, one file an algorithm."""

from radarjam_agents.entry import Entry

AGENTS = {
    "oracle": Entry("jammers.oracle:Oracle", "pulses", "Reads the radar's hidden state"),
    "follower": Entry("jammers.follower:Follower", "pulses", "Aims at the last pulse"),
    "dql": Entry("jammers.dql:DQL", "pulses", "Mode, frequency and time tables"),
    "dql-paper": Entry("jammers.dql:PaperDQL", "pulses", "dql with the printed settings"),
    "q-learning": Entry("jammers.q_learning:QLearning", "pulses", "One table of joint actions"),
    "q-learning-paper": Entry(
        "jammers.q_learning:PaperQLearning", "pulses", "q-learning with the printed settings"
    ),
    "chaos-ga": Entry("jammers.chaos_ga:ChaosGA", "pulses", "A chaotic genetic algorithm"),
    "n-gram": Entry("jammers.n_gram:NGram", "pulses", "Repeats what followed the longest match"),
    "planner": Entry("jammers.planner:Planner", "machines", "Fits a model, and plans"),
    "ring-em": Entry("jammers.rings:RingEM", "machines", "Fits a ring with slips, and plans"),
    "model-aware": Entry("jammers.model_aware:ModelAware", "machines", "Knows the radar's tables"),
    "counterfactual": Entry(
        "jammers.counterfactual:Counterfactual", "pulses", "Scores every action on every pulse"
    ),
}
