"""Scorehouse against the usual Spark recipes: `make bench`."""
