"""Agents for either side of the duel, and its exact one-pulse solution."""
