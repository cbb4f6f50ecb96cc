"""What is measured about published dates, and whether it still holds."""
