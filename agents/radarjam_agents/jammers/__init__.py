"""Jammers for the adaptive radar, one file an algorithm."""
