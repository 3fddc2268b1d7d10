"""The duel's compiled opponents. `catalogue` lists them."""
