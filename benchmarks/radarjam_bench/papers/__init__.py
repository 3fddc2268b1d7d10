"""The two papers' experiments, with their claims beside our measurements."""
