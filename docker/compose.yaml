# Airflow on PostgreSQL, with a standalone Spark cluster and an optional S3 server.
# docs/cluster.md says how to start it.
name: scorehouse

x-scorehouse: &scorehouse
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  restart: unless-stopped
  # An object store's keys, if one is used. See docs/stores.md.
  env_file: &store-keys
    - {path: s3.env, required: false}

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

  # Only its S3 port listens on the stack's network. It takes its one key from the environment.
  seaweedfs:
    image: chrislusf/seaweedfs:4.18
    profiles: [s3]
    restart: unless-stopped
    env_file: *store-keys
    entrypoint: [sh, -c]
    command:
      - >-
        : "$${AWS_ACCESS_KEY_ID:?put it in docker/s3.env}" "$${AWS_SECRET_ACCESS_KEY:?put it in docker/s3.env}";
        exec weed server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.peers=none -master.telemetry=false
        -volume.max=100 -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0 -s3.iam=false
    volumes:
      - seaweedfs:/data
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      retries: 20

volumes:
  airflow:
  postgres:
  seaweedfs:
  warehouse:
