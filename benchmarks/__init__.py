"""Runs that measure speed and quality, and reproduce the published studies."""
