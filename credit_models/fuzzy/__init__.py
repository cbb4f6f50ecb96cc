"""Depth-weighted fuzzy Bayes, and the screening of features by it."""
