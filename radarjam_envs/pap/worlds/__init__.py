"""Batches of episodes for the adapters, and rendering."""
