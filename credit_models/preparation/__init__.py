"""Optional cleaning and imputation around any kind of model."""
