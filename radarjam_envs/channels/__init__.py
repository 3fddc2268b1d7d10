"""The channel game: any number of radars and jammers on plain channels."""
