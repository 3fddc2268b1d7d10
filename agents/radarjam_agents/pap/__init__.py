"""Radars and jammers for the principal-agent game."""
