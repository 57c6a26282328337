# A team's deployment on one machine. docs/deployment.md has the variables, and the way to several machines.
x-weaksup: &weaksup
  build: .
  image: weaksup
  init: true
  restart: unless-stopped
  environment:
    WEAKSUP_URL: ${WEAKSUP_URL:-http://localhost:8000}
    WEAKSUP_SECRET_KEY: ${WEAKSUP_SECRET_KEY:?set it to 50 random characters}
    WEAKSUP_PREDICTOR_URL: http://predictor:8001
    WEAKSUP_LLM_URL: ${WEAKSUP_LLM_URL:-}
    WEAKSUP_LLM_MODEL: ${WEAKSUP_LLM_MODEL:-}
    WEAKSUP_LLM_KEY: ${WEAKSUP_LLM_KEY:-}
    DATABASE_URL: postgresql://weaksup:${POSTGRES_PASSWORD:?set it to letters and digits}@database/weaksup
    CELERY_BROKER_URL: redis://broker:6379/0
  volumes: ["data:/data"]
  depends_on:
    setup: { condition: service_completed_successfully }
    broker: { condition: service_started }

services:
  # Migrates the database, and prints the link that creates the first account.
  setup:
    <<: *weaksup
    command: weaksup link
    restart: "no"
    depends_on:
      database: { condition: service_healthy }
  web:
    <<: *weaksup
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
  predictor:
    <<: *weaksup
    command: weaksup predictor --host 0.0.0.0
  files:
    <<: *weaksup
    command: celery -A labeling worker --queues files --pool threads --concurrency 2
  models:
    <<: *weaksup
    command: celery -A labeling worker --queues models --pool threads --concurrency 1
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: weaksup
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, weaksup]
      interval: 3s
  # It needs no disk: a lost message is sent again.
  broker:
    image: redis:7
    restart: unless-stopped

volumes:
  data:
  database:
