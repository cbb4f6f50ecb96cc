"""The gate: Great Expectations suites, drafted from data and run on any engine."""
