"""The steps from a history file to a fitted model."""
