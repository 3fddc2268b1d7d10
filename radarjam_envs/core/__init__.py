"""What every world shares: compilation, random streams, batching, seeding and autoreset."""
