"""Depth-weighted fuzzy Bayes, and the screening of indices by it."""
