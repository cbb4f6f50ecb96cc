"""Admit, score and publish a drop, and explain a score."""
