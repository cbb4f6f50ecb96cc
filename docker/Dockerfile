# One image serves as Airflow, Spark master and Spark worker, so that the driver and executors run the same code.
FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 openjdk-17-jre-headless procps \
    && rm -rf /var/lib/apt/lists/*

RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/constraints.txt '/source[airflow,stores]' \
        'asyncpg>=0.30,<1' 'psycopg2-binary>=2.9,<3'

RUN useradd --create-home --uid 50000 scorehouse \
    && install --directory --owner scorehouse --group scorehouse /airflow /portfolios
USER 50000
WORKDIR /portfolios

ENV SPARK_HOME=/usr/local/lib/python3.11/site-packages/pyspark \
    AIRFLOW_HOME=/airflow \
    AIRFLOW__CORE__DAGS_FOLDER=/usr/local/lib/python3.11/site-packages/scorehouse/dags \
    AIRFLOW__CORE__LOAD_EXAMPLES=false \
    SCOREHOUSE_PORTFOLIOS=/portfolios

CMD ["scorehouse", "--help"]
