"""Figures and outcomes from snapshots, which have one row per account and date."""
