"""Cross-validated comparison of models on the same folds."""
