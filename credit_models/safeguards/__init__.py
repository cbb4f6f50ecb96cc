"""What holds in a score whatever the model learned: neutral thin values, and the age rule."""
