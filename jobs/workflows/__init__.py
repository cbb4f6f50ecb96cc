"""Sequences of jobs and the pages that follow them, as commands run them."""
