# Put POSTGRES_PASSWORD in .env first. docs/operations.md lists the other settings.
name: casetrace

x-service: &service
  build: .
  init: true
  restart: unless-stopped
  env_file: [{ path: .env, required: false }]
  environment:
    DATABASE_URL: postgres://casetrace@postgres:5432/casetrace
    PGPASSWORD: ${POSTGRES_PASSWORD:?Put a long random POSTGRES_PASSWORD in .env}
    REDIS_URL: redis://redis:6379/0
    CASETRACE_LOG_FORMAT: json
    CASETRACE_LOG_LEVEL: INFO
  volumes: [data:/data]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # The web service sets the database up.
  depends_on:
    web: { condition: service_healthy }
  healthcheck:
    test: [CMD, casetrace, check]
    interval: 60s
    timeout: 30s

services:
  web:
    <<: *service
    command: [casetrace, serve, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 60s

  explainer:
    <<: *service
    command: [casetrace, worker, explain]

  trainer:
    <<: *service
    command: [casetrace, worker, train]
    cpu_shares: 128

  scheduler:
    <<: *service
    command: [casetrace, scheduler]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: casetrace
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put a long random POSTGRES_PASSWORD in .env}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, casetrace]
      interval: 5s

  # Redis only carries job ids, which are sent again if it loses them, so it keeps nothing on disk.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --appendonly, "no"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  data:
  postgres:
