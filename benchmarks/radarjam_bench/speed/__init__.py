"""`radarjam speed`: every interface timed beside a peer, in one run."""
