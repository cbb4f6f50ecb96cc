"""A synthetic portfolio to try everything on."""
