# Settings come from the environment or from .env. See docs/service.md.
#   docker compose up                        the service, on SQLite
#   docker compose run --rm score FILE       one job, on a file in ./data
#   docker compose --profile cluster up --scale worker=3 hub worker

# Compose passes on only the variables that it names. In a cluster, the database and Redis are its own.
x-settings: &settings
  OPENAI_API_KEY:
  OPENAI_BASE_URL:
  WHYSCORE_ACCEPT_SERVED_MODEL:
  WHYSCORE_ALLOW_HOST:
  WHYSCORE_API_KEY:
  WHYSCORE_BASE_URL:
  WHYSCORE_BATCH:
  WHYSCORE_CHECK_APPLIES:
  WHYSCORE_CHECK_CONTRADICTS:
  WHYSCORE_CIF_TIMEOUT:
  WHYSCORE_COLUMN:
  WHYSCORE_CONCURRENCY:
  WHYSCORE_DB:
  WHYSCORE_DRAW:
  WHYSCORE_DRY_RUN:
  WHYSCORE_ENCODING:
  WHYSCORE_EXPLAIN_MODEL:
  WHYSCORE_EXTRA_BODY:
  WHYSCORE_GIVE_UP_BATCH:
  WHYSCORE_HEARTBEAT:
  WHYSCORE_HOST:
  WHYSCORE_JOIN:
  WHYSCORE_JOURNAL:
  WHYSCORE_JUDGE:
  WHYSCORE_JUDGE_API_KEY:
  WHYSCORE_JUDGE_BASE_URL:
  WHYSCORE_JUDGE_EXTRA_BODY:
  WHYSCORE_JUDGE_MODEL:
  WHYSCORE_JUDGE_PROVIDER:
  WHYSCORE_KEEP_GOING:
  WHYSCORE_LIKE:
  WHYSCORE_LIMIT:
  WHYSCORE_LOG_FORMAT:
  WHYSCORE_MATCHED:
  WHYSCORE_MAX_COST:
  WHYSCORE_MAX_UPLOAD_MB:
  WHYSCORE_MODEL:
  WHYSCORE_OFFLINE:
  WHYSCORE_OPPOSITE:
  WHYSCORE_OVERWRITE:
  WHYSCORE_PATIENCE:
  WHYSCORE_POLL_SECONDS:
  WHYSCORE_PORT:
  WHYSCORE_PREDICT_MODEL:
  WHYSCORE_PRICE:
  WHYSCORE_PROVIDER:
  WHYSCORE_PRUNE:
  WHYSCORE_QUEUE:
  WHYSCORE_QUIET:
  WHYSCORE_REASONING_EFFORT:
  WHYSCORE_RECIPE:
  WHYSCORE_REDIS_URL:
  WHYSCORE_RETRY_FAILED:
  WHYSCORE_RPM:
  WHYSCORE_RUN:
  WHYSCORE_SAMPLE:
  WHYSCORE_SAMPLES:
  WHYSCORE_SEED:
  WHYSCORE_SHARE_KEY:
  WHYSCORE_SQL_SECONDS:
  WHYSCORE_TEMPERATURE:
  WHYSCORE_THRESHOLD:
  WHYSCORE_TIMEOUT:
  WHYSCORE_TOKEN:  # the service does not start without one
  WHYSCORE_TOP_LOGPROBS:
  WHYSCORE_TPM:
  WHYSCORE_VERBOSE:
  WHYSCORE_WRITE_EXPLANATIONS:
  WHYSCORE_YES:

x-cluster: &cluster
  <<: *settings
  WHYSCORE_DB: postgresql://whyscore@postgres:5432/whyscore
  WHYSCORE_REDIS_URL: redis://redis:6379
  PGPASSWORD: ${POSTGRES_PASSWORD:-}

x-whyscore: &whyscore
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 130s  # a call in flight may take 120

x-health: &health
  test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
  interval: 10s
  start_period: 30s

x-ready: &ready
  postgres: {condition: service_healthy}
  redis: {condition: service_healthy}

services:
  web:
    <<: *whyscore
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    environment: *settings
    ports: ["127.0.0.1:8000:8000"]
    volumes: [data:/data]
    healthcheck: *health

  score:
    <<: *whyscore
    profiles: [job]
    entrypoint: [whyscore, score]
    command: [input.csv]
    environment: *settings
    restart: "no"
    user: ${WHYSCORE_UID:-1000}
    volumes: [./data:/data]

  hub:
    <<: *whyscore
    profiles: [cluster]
    command: [serve, --host, 0.0.0.0, --port, "8000", --queue]
    environment: *cluster
    ports: ["127.0.0.1:8001:8000"]
    depends_on: *ready
    healthcheck: *health

  worker:
    <<: *whyscore
    profiles: [cluster]
    command: [worker]
    environment: *cluster
    depends_on: *ready
    healthcheck:  # It has no port, so this tells whether it reaches its database.
      test: [CMD, python, -m, whyscore, status]
      interval: 60s

  postgres:
    image: postgres:17
    profiles: [cluster]
    restart: unless-stopped
    environment:
      POSTGRES_USER: whyscore
      POSTGRES_PASSWORD:  # PostgreSQL does not start without one
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, whyscore]
      interval: 5s

  redis:
    image: redis:8
    profiles: [cluster]
    restart: unless-stopped
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  data:
  postgres:
