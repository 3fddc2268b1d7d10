"""How the oracle plays: it knows the tables and the present state, but no draw to come."""
