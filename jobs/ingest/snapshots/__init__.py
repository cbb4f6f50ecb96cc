"""Read a portfolio that has one row per account and date."""
