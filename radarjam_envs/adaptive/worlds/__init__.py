"""Batches of episodes for the adapters, and their pictures."""
