"""A version in forms that work without Scorehouse: a table of points, SQL and PMML."""
