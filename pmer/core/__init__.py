"""Mathematics that both tasks share."""
