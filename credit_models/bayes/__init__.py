"""Bayesian-network and discriminant classifiers."""
