"""The Spark session, and the work that runs on executors."""
