"""The rules, a file for each part of the paper, and the state and tables that they read."""
