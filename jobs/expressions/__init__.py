"""The Spark SQL expressions that other engines can compute exactly."""
