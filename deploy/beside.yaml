# tutee with its PostgreSQL and Redis, beside a Label Studio that you already run:
#   LABEL_STUDIO_URL=... LABEL_STUDIO_API_KEY=... TUTEE_URL=... docker compose --file deploy/beside.yaml up --detach
# Port 9090 is published on loopback. For a Label Studio on another host or in another container to call tutee, set
# LISTEN to an address that it reaches, or to 0.0.0.0. `tutee connect --poll-only` needs neither that nor TUTEE_URL.
name: tutee

x-tutee: &tutee
  image: tutee
  pull_policy: never
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]
  extra_hosts: ["host.docker.internal:host-gateway"]
  depends_on: &after-secrets
    secrets: {condition: service_completed_successfully}
  volumes:
    - tutee-secrets:/run/secrets:ro
    - cache:/var/lib/tutee
    - type: bind  # In the short form, a bare file name would be taken for a volume's.
      source: ${TUTEE_CA_FILE:-/dev/null}
      target: /run/private-ca.pem
      read_only: true
  environment:
    LABEL_STUDIO_URL: ${LABEL_STUDIO_URL:-http://label-studio:8080}
    LABEL_STUDIO_PUBLIC_URL: ${LABEL_STUDIO_PUBLIC_URL:-${LABEL_STUDIO_URL:-http://localhost:8080}}
    LABEL_STUDIO_API_KEY_FILE: /run/secrets/label_studio_key
    TUTEE_URL: ${TUTEE_URL:-http://tutee.internal:9090}
    TUTEE_SECRET_FILE: /run/secrets/secret
    TUTEE_DATABASE_URL_FILE: /run/secrets/database_url
    TUTEE_BROKER_URL_FILE: /run/secrets/broker_url
    TUTEE_CACHE_GB: ${TUTEE_CACHE_GB:-4}
    TUTEE_THREADS: ${TUTEE_THREADS:-2}
    TUTEE_TEACHER_KEY: ${TUTEE_TEACHER_KEY:-}
    SSL_CERT_FILE: /run/private-ca.pem

services:
  secrets:
    image: tutee
    build: {context: .., dockerfile: deploy/Dockerfile}
    pull_policy: build
    user: "0"
    network_mode: none
    healthcheck: {disable: true}
    entrypoint: [python, /opt/tutee/make_secrets.py, /secrets]
    environment:
      POSTGRES_ADDRESS: postgres:5432
      REDIS_ADDRESS: redis:6379
      LABEL_STUDIO_API_KEY: ${LABEL_STUDIO_API_KEY:-}
      TUTEE_SECRET: ${TUTEE_SECRET:-}
    volumes:
      - generated-secrets:/secrets/generated
      - tutee-secrets:/secrets/tutee
      - postgres-secrets:/secrets/postgres
      - redis-secrets:/secrets/redis
      - label-studio-secrets:/secrets/label-studio

  server:
    <<: *tutee
    command: [serve, --host, 0.0.0.0, --port, "9090"]
    ports: ["${LISTEN:-127.0.0.1}:9090:9090"]
    networks:
      default:
        aliases: [tutee.internal]  # Label Studio sends no webhooks to a name without a dot.
  rounds:
    <<: *tutee
    command: [worker, --queue, rounds]
  background:
    <<: *tutee
    command: [worker, --queue, background]
    cpu_shares: 128  # Niceness does not reach beyond a container.
  slow:
    <<: *tutee
    command: [worker, --queue, slow]
    cpu_shares: 128
  teachers:
    <<: *tutee
    command: [worker, --queue, teachers]
    cpu_shares: 128
  scheduler:
    <<: *tutee
    command: [scheduler]

  postgres:
    image: postgres:17-bookworm
    restart: unless-stopped
    depends_on: *after-secrets
    environment:
      POSTGRES_PASSWORD_FILE: /docker-entrypoint-initdb.d/password
    volumes:
      - postgres-secrets:/docker-entrypoint-initdb.d:ro
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 3s
      retries: 40
  redis:
    image: redis:7.4-bookworm
    restart: unless-stopped
    depends_on: *after-secrets
    command: [redis-server, /run/secrets/redis.conf]
    volumes:
      - redis-secrets:/run/secrets:ro

volumes:
  postgres:
  cache:
  generated-secrets:
  tutee-secrets:
  postgres-secrets:
  redis-secrets:
  label-studio-secrets:
