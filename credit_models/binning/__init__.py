"""Fine counts, the bins made from them, and the statistics of both."""
