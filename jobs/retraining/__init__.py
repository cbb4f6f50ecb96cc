"""The steps of a fair comparison between a champion and its challengers."""
