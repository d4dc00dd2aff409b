# Put API_TOKEN and OPERATOR_TOKEN, and any other settings, in .env. See docs/deployment.md.
name: temporal-saga

x-app: &app
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 35s

x-temporal-client: &temporal-client
  <<: *app
  env_file:
    - { path: .env, required: false }
  environment:
    TEMPORAL_ADDRESS: temporal:7233
    RETENTION_DAYS: ${RETENTION_DAYS:-3650}
    TEMPORAL_NAMESPACE: default
    HOST: 0.0.0.0
    PORT: 3000
    WORKER_METRICS_HOST: 0.0.0.0
    WORKER_METRICS_PORT: 9464
    WEB_UI_URL: ${WEB_UI_URL:-http://localhost:8233}
    # Where a service that is not named in .env, or is named stand-in, is found.
    SERVICES_HOST: services
    SERVICES_PORT: 4001
    no_proxy: temporal,services,${no_proxy:-${NO_PROXY:-}}
  depends_on:
    namespace: { condition: service_completed_successfully }
    services: { condition: service_healthy }

x-check: &check
  interval: 5s
  timeout: 5s
  retries: 30

x-answers: &answers 'fetch(process.argv[1]).then((response) => process.exit(response.ok ? 0 : 1))'

services:
  postgresql:
    image: postgres:16.10-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-temporal}
    volumes:
      - postgresql:/var/lib/postgresql/data
    healthcheck:
      <<: *check
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]

  schema:
    image: temporalio/admin-tools:1.31.2
    entrypoint: [sh, /deploy/set-up-schema.sh]
    environment:
      SQL_PLUGIN: postgres12
      SQL_HOST: postgresql
      SQL_PORT: 5432
      SQL_USER: temporal
      SQL_PASSWORD: ${POSTGRES_PASSWORD:-temporal}
    volumes:
      - ./deploy:/deploy:ro
    depends_on:
      postgresql: { condition: service_healthy }

  temporal:
    image: temporalio/server:1.31.2
    restart: unless-stopped
    environment:
      DB: postgres12_pgx
      POSTGRES_SEEDS: postgresql
      DB_PORT: 5432
      POSTGRES_USER: temporal
      POSTGRES_PWD: ${POSTGRES_PASSWORD:-temporal}
      BIND_ON_IP: 0.0.0.0
      # Cannot be changed after the first start.
      NUM_HISTORY_SHARDS: 16
      DYNAMIC_CONFIG_FILE_PATH: /deploy/dynamic-config.yaml
      GOGC: 300
    volumes:
      - ./deploy:/deploy:ro
    ports:
      - 127.0.0.1:7233:7233
    healthcheck:
      <<: *check
      test: [CMD, nc, -z, localhost, '7233']
    depends_on:
      schema: { condition: service_completed_successfully }

  namespace:
    image: temporalio/admin-tools:1.31.2
    entrypoint: [sh, /deploy/set-up-namespace.sh]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      RETENTION_DAYS: ${RETENTION_DAYS:-3650}
    volumes:
      - ./deploy:/deploy:ro
    depends_on:
      temporal: { condition: service_healthy }

  web-ui:
    image: temporalio/ui:2.52.0
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      # Cancel undoes an order. Terminate stops it halfway.
      TEMPORAL_WORKFLOW_TERMINATE_DISABLED: 'true'
      TEMPORAL_CODEC_ENDPOINT: ${ENCRYPTION_KEYS:+http://localhost:3000/codec}
      TEMPORAL_CODEC_INCLUDE_CREDENTIALS: 'true'
    ports:
      - 127.0.0.1:8233:8080
    healthcheck:
      <<: *check
      test: [CMD, nc, -z, localhost, '8080']
    depends_on:
      temporal: { condition: service_healthy }

  services:
    <<: *app
    command: [node, dist/services.js]
    environment:
      SERVICES_HOST: 0.0.0.0
    volumes:
      - services:/data
    healthcheck:
      <<: *check
      test: [CMD, node, -e, *answers, 'http://127.0.0.1:4005/healthz']

  worker:
    <<: *temporal-client
    command: [node, dist/worker.js]
    healthcheck:
      <<: *check
      test: [CMD, node, -e, *answers, 'http://127.0.0.1:9464/metrics']

  api:
    <<: *temporal-client
    command: [node, dist/api.js]
    ports:
      - 127.0.0.1:3000:3000
    healthcheck:
      <<: *check
      test: [CMD, node, -e, *answers, 'http://127.0.0.1:3000/readyz']

volumes:
  postgresql:
  services:
