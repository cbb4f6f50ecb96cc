"""A scorecard in forms that work without Scorehouse: a table of points, and SQL."""
