"""The jobs that the command line and the DAGs run, and what they share."""
