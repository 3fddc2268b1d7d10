"""The adaptive radar of the dual Q-learning paper, and the jammer that faces it."""
