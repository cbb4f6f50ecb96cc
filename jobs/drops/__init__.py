"""A date's drop beside those published before it: whether it is sound, and whether it is new."""
