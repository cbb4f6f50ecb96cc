"""Read history and drops into typed rows, setting aside those that cannot be scored."""
