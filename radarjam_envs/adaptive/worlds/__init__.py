"""The adaptive radar's games, one for each kind of step, and their pictures."""
