# Team mode. Settings come from .env: see docs/deployment.md.
name: evalhub

x-password: &password ${POSTGRES_PASSWORD:?put a password of your own in .env}

x-evalhub: &evalhub
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: [{ path: .env, required: false }]
  environment:
    DATABASE_URL: postgresql://evalhub@postgres/evalhub
    PGPASSWORD: *password # outside the address, where it would have to be escaped
    REDIS_URL: redis://redis:6379/0
    EVALHUB_HOME: /data
    EVALHUB_PUBLIC_URL: ${EVALHUB_PUBLIC_URL:-http://localhost:${EVALHUB_PORT:-8000}}
    EVALHUB_LOG_LEVEL: ${EVALHUB_LOG_LEVEL:-INFO}
  volumes: ["home:/data"] # the secret key and the uploads
  logging: { driver: local } # which rotates

x-checks: &checks { interval: 30s, timeout: 20s, start_period: 2m }

services:
  web:
    <<: *evalhub
    command: [evalhub, web, --host, 0.0.0.0, --port, "8000"]
    ports: ["${EVALHUB_BIND:-127.0.0.1}:${EVALHUB_PORT:-8000}:8000"]
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }
    healthcheck:
      <<: *checks
      interval: 5s
      test:
        - CMD
        - python
        - -c
        - from urllib.request import *; build_opener(ProxyHandler({})).open("http://127.0.0.1:8000/readyz")

  worker:
    <<: *evalhub
    command: [evalhub, worker]
    depends_on:
      web: { condition: service_healthy } # which has migrated the database
    healthcheck:
      <<: *checks
      test: [CMD, evalhub, alive, worker]

  beat:
    <<: *evalhub
    command: [evalhub, beat]
    depends_on:
      web: { condition: service_healthy }
    healthcheck:
      <<: *checks
      test: [CMD, evalhub, alive, beat]

  postgres:
    image: postgres:15
    restart: unless-stopped
    # The keepalives free the locks of a worker whose host has vanished.
    command: [postgres, --max_connections=300, --tcp_keepalives_idle=10, --tcp_keepalives_interval=2, --tcp_keepalives_count=4]
    shm_size: 256m
    environment:
      POSTGRES_USER: evalhub
      POSTGRES_PASSWORD: *password
    volumes: ["database:/var/lib/postgresql/data"]
    logging: { driver: local }
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, evalhub]
      interval: 5s
      start_period: 1m

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""] # it holds nothing that the database does not
    logging: { driver: local }
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  home:
  database:
