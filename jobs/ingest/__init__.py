"""Files to typed rows, rejects and counts."""
