# Airflow on PostgreSQL, with a standalone Spark cluster. docs/cluster.md says how to start it.
name: scorehouse

x-scorehouse: &scorehouse
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  restart: unless-stopped

x-airflow: &airflow
  <<: *scorehouse
  environment:
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://airflow:${POSTGRES_PASSWORD:?put it in docker/.env}@postgres:5432/airflow
    AIRFLOW__CORE__EXECUTOR: LocalExecutor
    AIRFLOW__CORE__PARALLELISM: "4"
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://airflow-api:8080/execution/
    AIRFLOW_CONN_SPARK_DEFAULT: '{"conn_type": "spark", "host": "spark://spark-master", "port": 7077}'
  volumes:
    # The first start writes Airflow's keys and its admin's password here, all drawn at random.
    - airflow:/airflow
    - warehouse:/portfolios
  depends_on:
    airflow-init: {condition: service_completed_successfully}

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in docker/.env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, airflow]
      interval: 5s
      retries: 20

  airflow-init:
    <<: *airflow
    command: [airflow, db, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  airflow-api:
    <<: *airflow
    command: [airflow, api-server, --host, 0.0.0.0, --port, "8080"]
    ports:
      - 127.0.0.1:8080:8080

  airflow-scheduler:
    <<: *airflow
    command: [airflow, scheduler, --skip-serve-logs]

  airflow-dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]

  spark-master:
    <<: *scorehouse
    command: [spark-class, org.apache.spark.deploy.master.Master, --host, spark-master, --port, "7077", --webui-port, "8081"]
    environment:
      SPARK_MASTER_OPTS: -Dspark.master.rest.enabled=false -Dspark.ui.killEnabled=false
    ports:
      - 127.0.0.1:8081:8081

  spark-worker:
    <<: *scorehouse
    command: [spark-class, org.apache.spark.deploy.worker.Worker, --cores, "2", --memory, 2g, --work-dir, /tmp/spark-work, "spark://spark-master:7077"]
    environment:
      SPARK_WORKER_OPTS: -Dspark.worker.cleanup.enabled=true
    deploy:
      replicas: 2
    volumes:
      - warehouse:/portfolios
    depends_on:
      - spark-master

volumes:
  airflow:
  postgres:
  warehouse:
