"""The figures by which a validator judges a model."""
