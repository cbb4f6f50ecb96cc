"""Look at a new history file and propose a config for it."""
