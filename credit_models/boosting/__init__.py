"""Gradient-boosted trees, and the compiled kernels that score them."""
