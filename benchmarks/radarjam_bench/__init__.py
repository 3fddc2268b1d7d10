"""Benchmarks, reports, the papers' experiments and the `radarjam` command."""
