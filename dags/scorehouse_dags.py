"""The Airflow DAGs of every portfolio in the folder that SCOREHOUSE_PORTFOLIOS names."""

from scorehouse.dags.portfolios import portfolio_dags

globals().update(portfolio_dags())
