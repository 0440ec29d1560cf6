# reelgate on one GPU machine. docs/operations.md has the steps.
# Secrets come from .env, which make-secrets writes. Set SERVICE_ADDRESS there to publish the service beyond loopback.
name: reelgate

# Three services run this image, and only `prefect` builds it.
x-training: &training
  image: reelgate-training:0.2.0
  pull_policy: never
  init: true
  restart: unless-stopped

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?run infra/make-secrets}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?run infra/make-secrets}

x-node: &node
  <<: *s3-keys
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"
  RAY_AUTH_MODE: token
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?run infra/make-secrets}

services:
  postgres:
    image: postgres:16.10-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run infra/make-secrets}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck: {test: [CMD, pg_isready, --host=127.0.0.1, --username=prefect], interval: 5s, retries: 20}

  prefect:
    <<: *training
    build: {context: .., dockerfile: infra/training.Dockerfile}
    command: [prefect, server, start, --host, 0.0.0.0]
    environment:
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD:?}@postgres/prefect
      PREFECT_SERVER_API_AUTH_STRING: ${PREFECT_API_AUTH_STRING:?run infra/make-secrets}
      PREFECT_UI_API_URL: /api
    ports: ["127.0.0.1:4200:4200"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck: {test: [CMD, wget, -qO-, "http://127.0.0.1:4200/api/health"], interval: 5s, retries: 40}

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only the S3 port asks for keys, so the others stay inside the container. A bucket is made when it is first used.
    command: >-
      server -dir=/data -ip=127.0.0.1 -volume.max=0 -master.volumeSizeLimitMB=1024
      -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    environment: *s3-keys
    ports: ["127.0.0.1:8333:8333"]
    volumes: [s3:/data]

  ray:
    <<: *training
    command: [ray, start, --head, --port=6379, --include-dashboard=false, --disable-usage-stats, --block]
    environment: *node
    shm_size: 8gb
    volumes: [weights:/home/reelgate, work:/work]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]
    healthcheck: {test: [CMD, ray, health-check, --address=127.0.0.1:6379], interval: 15s, timeout: 15s, retries: 10}

  # A Ray driver has to be on a node, so the worker joins as one that offers nothing. It ends when either part does.
  # The limit is a run for each of the three schedules, and one more for a run that finds its job busy and ends.
  worker:
    <<: *training
    command:
      - bash
      - -c
      - |
        ray start --address=ray:6379 --num-cpus=0 --num-gpus=0 --object-store-memory=536870912 --block &
        prefect worker start --pool reelgate --type process --limit 4 &
        wait -n
        exit 1
    environment:
      <<: *node
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: ${PREFECT_API_AUTH_STRING:?}
    shm_size: 1gb
    volumes:
      - workspace:/workspace
      - weights:/home/reelgate
      - ${INBOX:?set INBOX in infra/.env to the folder in which datasets arrive}:/inbox:ro
    depends_on:
      prefect: {condition: service_healthy}
      ray: {condition: service_healthy}
      s3: {condition: service_started}

  # It stops, and is started again, until the first model is in production.
  service:
    image: reelgate:0.2.0
    pull_policy: never
    build: {context: .., dockerfile: infra/Dockerfile}
    init: true
    restart: unless-stopped
    environment:
      REELGATE_API_TOKEN: ${REELGATE_API_TOKEN:?run infra/make-secrets}
    ports: ["${SERVICE_ADDRESS:-127.0.0.1}:3000:3000"]
    volumes: [workspace:/workspace]

volumes: {postgres: {}, s3: {}, weights: {}, work: {}, workspace: {}}
