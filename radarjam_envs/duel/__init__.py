"""The pulse-level game in which both sides choose, on the rules of `adaptive`."""
