# What compose.yaml lays over beside.yaml: a Label Studio of the stack's own, and the way to it.
# The addresses and the token are fixed, since the shell's LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY name another one.

x-connected: &connected
  environment:
    LABEL_STUDIO_URL: http://label-studio:8080
    LABEL_STUDIO_PUBLIC_URL: ${LABEL_STUDIO_PUBLIC_URL:-http://localhost:8080}
    TUTEE_URL: http://tutee.internal:9090

services:
  secrets:
    environment:
      OWN_LABEL_STUDIO: "true"
      LABEL_STUDIO_API_KEY: ""
  server: *connected
  rounds: *connected
  background: *connected
  slow: *connected
  scheduler: *connected

  label-studio:
    image: heartexlabs/label-studio:1.23.2
    restart: unless-stopped
    depends_on:
      postgres: {condition: service_healthy}
    entrypoint: [sh, -c, "set -a && . /run/secrets/login && exec label-studio start --no-browser --internal-host 0.0.0.0 --port 8080"]
    ports: ["${LISTEN:-127.0.0.1}:8080:8080"]
    volumes:
      - label-studio-secrets:/run/secrets:ro
      - label-studio:/label-studio/data
    environment:
      LABEL_STUDIO_BASE_DATA_DIR: /label-studio/data
      DJANGO_DB: default
      POSTGRE_HOST: postgres
      POSTGRE_PORT: "5432"
      POSTGRE_NAME: label_studio
      POSTGRE_USER: label_studio
      LABEL_STUDIO_ENABLE_LEGACY_API_TOKEN: "true"
      DISABLE_SIGNUP_WITHOUT_LINK: "true"
      COLLECT_ANALYTICS: "false"
      LATEST_VERSION_CHECK: "false"
      SENTRY_DSN: ""
      FRONTEND_SENTRY_DSN: ""
      # Its two address guards would keep it from calling tutee on the stack's private network.
      ML_BLOCK_LOCAL_IP: "false"
      SSRF_PROTECTION_ENABLED: "false"

volumes:
  label-studio:
