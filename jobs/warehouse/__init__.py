"""All reading and writing of the warehouse: tables, models, publishing and run records."""
