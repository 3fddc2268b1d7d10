"""The speed benchmark, which is not in the wheel. Run `python -m benchmarks.speed --help`."""
