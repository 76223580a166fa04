# Two replicas on one PostgreSQL. See docs/deployment.md.
name: levada

x-replica: &replica
  image: localhost/levada
  pull_policy: never
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  depends_on:
    database: {condition: service_healthy}
  environment:
    LEVADA_DATABASE_URL: postgresql://levada@database/levada
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    LEVADA_TOKEN: ${LEVADA_TOKEN:?set it in deploy/.env}
    LEVADA_ENCRYPTION_KEY: ${LEVADA_ENCRYPTION_KEY:?set it in deploy/.env}
    LEVADA_ARTIFACTS_URL: /artifacts
  volumes:
    - ${FLOWS:?set it in deploy/.env, to the folder of your flows}:/flows:ro
    - artifacts:/artifacts

services:
  first:
    <<: *replica
    ports: ["127.0.0.1:8081:8080"]
  second:
    <<: *replica
    ports: ["127.0.0.1:8082:8080"]
  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: levada
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    healthcheck:
      # By TCP, as the server that sets up a new database listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=levada]
      interval: 2s
      retries: 30
    volumes:
      - database:/var/lib/postgresql/data

volumes:
  artifacts:
  database:
