"""CHAID trees, alone and under a neural network."""
