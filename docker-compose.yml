# The scaled-out deployment; see docs/deploying.md.
name: triangle

x-triangle: &triangle
  build: .
  init: true
  restart: unless-stopped
  environment:
    # The password is generated into a volume at the first start, so none is written here.
    DATABASE_URL: ${DATABASE_URL:-postgres://triangle@postgres/triangle?passfile=/secrets/pgpass}
    CELERY_BROKER_URL: ${CELERY_BROKER_URL:-redis://redis:6379/0}
    TRIANGLE_URL: ${TRIANGLE_URL:-http://127.0.0.1:8000}
    # These are passed on if they are set, in the shell or in .env.
    EMAIL_URL:
    DEFAULT_FROM_EMAIL:
    TRIANGLE_EXTRA_HOSTS:
    TRIANGLE_SECRET_KEY:
    TRIANGLE_LONG_JOBS:
    TRIANGLE_LINK_RATE:
    TRIANGLE_TOKEN_RATE:
    TRIANGLE_PRIVATE_FEEDS:
    TRIANGLE_EMBEDDING_KEY:
    TRIANGLE_TIME_ZONE:
    TRIANGLE_S3_BUCKET:
    TRIANGLE_S3_ENDPOINT:
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    AWS_SESSION_TOKEN:
    AWS_DEFAULT_REGION:
  volumes:
    - files:/data
    - secrets:/secrets:ro
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  web:
    <<: *triangle
    command: [serve, --host, 0.0.0.0]
    ports:
      - ${TRIANGLE_PUBLISH:-127.0.0.1:8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz', timeout=4)"]
      interval: 10s
      timeout: 5s
      start_period: 30s

  worker:
    <<: *triangle
    command: [worker]
    healthcheck:
      test: [CMD, triangle, worker, --check]
      interval: 30s
      timeout: 10s
      start_period: 30s

  postgres:
    image: postgres:17
    restart: unless-stopped
    entrypoint:
      - sh
      - -ec
      - |
        if [ ! -s /secrets/pgpass ]; then
          od -An -tx1 -N24 /dev/urandom | tr -d ' \n' > /secrets/password
          echo "*:*:*:triangle:$$(cat /secrets/password)" > /secrets/pgpass
          chown postgres /secrets/password
          chown 1000 /secrets/pgpass
          chmod 600 /secrets/password /secrets/pgpass
        fi
        exec docker-entrypoint.sh postgres
    environment:
      POSTGRES_USER: triangle
      POSTGRES_PASSWORD_FILE: /secrets/password
    shm_size: 256mb
    volumes:
      - database:/var/lib/postgresql/data
      - secrets:/secrets
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, triangle]
      interval: 5s
      retries: 12

  redis:
    image: redis:7
    restart: unless-stopped
    volumes:
      - broker:/data
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
      retries: 12

volumes:
  files:
  database:
  broker:
  secrets:
