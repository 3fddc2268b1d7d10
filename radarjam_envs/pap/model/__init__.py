"""The rules of the principal-agent game, and the state that they read."""
