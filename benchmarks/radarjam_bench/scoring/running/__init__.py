"""Running jobs: naming agents, fresh processes, training and test episodes."""
