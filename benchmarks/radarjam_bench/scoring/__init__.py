"""Score any agent on the tasks, and keep the results."""
