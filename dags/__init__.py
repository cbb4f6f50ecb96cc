"""Airflow wiring. `scorehouse_dags.py` is the file that Airflow loads."""
