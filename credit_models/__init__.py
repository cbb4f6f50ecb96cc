"""The mathematics of credit scoring, on NumPy arrays and pandas frames."""
