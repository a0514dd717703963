# One machine: INBOX=/srv/cameras PREFECT_AUTH=admin:PASSWORD docker compose -f deploy/compose.yaml up
name: framesift

x-service: &service
  image: framesift:${VARIANT:-cpu}
  init: true
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  prefect:
    <<: *service
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args:
        VARIANT: ${VARIANT:-cpu}
    command: [prefect, server, start, --host, 0.0.0.0]
    environment:
      PREFECT_HOME: /data/prefect
      PREFECT_SERVER_API_AUTH_STRING: ${PREFECT_AUTH:?set PREFECT_AUTH to USER:PASSWORD}
      PREFECT_UI_API_URL: /api
    ports: ["127.0.0.1:4200:4200"]
    volumes: ["prefect:/data/prefect"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 10s
      start_period: 3m

  serve:
    <<: *service
    pull_policy: never
    command:
      - framesift
      - serve
      - --watch=/data/inbox
      - --store=/data/store
      - --exports=/data/exports
      - --cron=${CRON:-0 6 * * *}
      - --budget=${BUDGET:-50}
    environment:
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: ${PREFECT_AUTH}
      TZ: ${TZ:-UTC}
    volumes:
      - ${INBOX:?set INBOX to the folder where video arrives}:/data/inbox:ro
      - store:/data/store
      - exports:/data/exports
    stop_grace_period: 1m
    depends_on:
      prefect:
        condition: service_healthy

volumes:
  exports:
  prefect:
  store:
