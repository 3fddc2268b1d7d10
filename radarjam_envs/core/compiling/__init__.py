"""Everything that knows about Numba."""
