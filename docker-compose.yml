# The services of `hippo up`, a container each. `make COMPOSE=1 up` generates the passwords in .env and starts them.
# Each checkout has volumes of its own, so that one's reset spares another's data.
name: ${HIPPO_COMPOSE_PROJECT:?run make setup, or see the upgrade steps of 0.3.0 in CHANGELOG.md}

x-hippo: &hippo
  image: ${HIPPO_COMPOSE_PROJECT}-pipeline:local
  pull_policy: never
  init: true
  # Make lists there the shell's AWS_*, HIPPO_CONN_* and HIPPO_QA_* variables, by name.
  env_file: [{ path: .env.passed, required: false }]
  environment:
    HIPPO_MIGRATION_URL: postgresql://hippo_owner:${POSTGRES_OWNER_PASSWORD:?run make setup}@postgres/hippo
    HIPPO_DATABASE_URL: postgresql://hippo_writer:${POSTGRES_WRITER_PASSWORD:?run make setup}@postgres/hippo
    HIPPO_READER_URL: postgresql://hippo_reader:${POSTGRES_READER_PASSWORD:?run make setup}@postgres/hippo
    HIPPO_PREFECT_DATABASE_URL: postgresql://prefect:${POSTGRES_PREFECT_PASSWORD:?run make setup}@postgres/prefect
    HIPPO_AIRFLOW_DATABASE_URL: postgresql://airflow:${POSTGRES_AIRFLOW_PASSWORD:?run make setup}@postgres/airflow
    HIPPO_PREFECT_HOST: prefect
    HIPPO_PREFECT_PORT: ${HIPPO_PREFECT_PORT:-4200}
    HIPPO_AIRFLOW_HOST: airflow-api
    HIPPO_AIRFLOW_PORT: ${HIPPO_AIRFLOW_PORT:-8080}
    HIPPO_INPUT_DIR: /data/input
    HIPPO_RETRY_DELAY_SECONDS: ${HIPPO_RETRY_DELAY_SECONDS:-}
    HIPPO_WORKERS: ${HIPPO_WORKERS:-}
  volumes:
    - data:/data
    # A host folder, read-only, where HIPPO_INPUT_DIR names one. Otherwise a volume, for the sample.
    - ${HIPPO_INPUT_DIR:-input}:/data/input${HIPPO_INPUT_DIR:+:ro}

x-service: &service
  <<: *hippo
  entrypoint: [python, -m, deployments.services]
  restart: unless-stopped
  stop_grace_period: 20s

x-health: &health
  interval: 15s
  timeout: 30s
  retries: 4
  start_period: 300s

services:
  postgres:
    build: { context: ., target: postgres }
    restart: unless-stopped
    # The private cluster's tuning, and its log, which never quotes a value.
    command: >-
      postgres -c config_file=/docker-entrypoint-initdb.d/private/postgresql.conf
      -c listen_addresses=* -c unix_socket_directories=/var/run/postgresql
    env_file: .env
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_ADMIN_PASSWORD:?run make setup}
      POSTGRES_INITDB_ARGS: --auth=scram-sha-256 --data-checksums
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *health
      # As the writer, whom the set-up admits last. Over TCP, which the temporary server that runs it lacks.
      test: [CMD-SHELL, "PGPASSWORD=$$POSTGRES_WRITER_PASSWORD psql -h 127.0.0.1 -U hippo_writer -c 'SELECT 1' hippo"]

  prefect:
    <<: *service
    build: { context: ., target: runtime }
    command: [prefect]
    ports: ["127.0.0.1:${HIPPO_PREFECT_PORT:-4200}:${HIPPO_PREFECT_PORT:-4200}"]
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, python, -m, deployments.services, prefect, --check]

  deployments:
    <<: *service
    command: [deployments]
    depends_on: &after-prefect
      prefect: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, python, -m, deployments.services, deployments, --check]

  airflow-api:
    <<: *service
    command: [airflow-api]
    ports: ["127.0.0.1:${HIPPO_AIRFLOW_PORT:-8080}:${HIPPO_AIRFLOW_PORT:-8080}"]
    depends_on: *after-prefect
    healthcheck:
      <<: *health
      test: [CMD, python, -m, deployments.services, airflow-api, --check]

  airflow-scheduler:
    <<: *service
    command: [airflow-scheduler]
    depends_on: &after-airflow-api
      airflow-api: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, python, -m, deployments.services, airflow-scheduler, --check]

  airflow-dag-processor:
    <<: *service
    command: [airflow-dag-processor]
    depends_on: *after-airflow-api
    healthcheck:
      <<: *health
      test: [CMD, python, -m, deployments.services, airflow-dag-processor, --check]

  # The `hippo` command: docker compose run --rm pipeline run --claim-dir claims
  pipeline:
    <<: *hippo
    profiles: [commands]
    depends_on: *after-prefect

  tools:
    build: { context: ., target: tools }
    profiles: [commands]
    init: true
    volumes: ["tools:/app/.tools"]

volumes:
  data:
  input:
  postgres:
  tools:
