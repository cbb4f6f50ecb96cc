"""Batch credit scoring. In the repository, the packages in this one are links to the top-level folders."""
