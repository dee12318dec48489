# A development stack with a rack of simulated machines. Its API has no
# authentication, so it is published on loopback only. See docs/containers.md.
name: unironic

x-image: &image
  image: ${UNIRONIC_IMAGE:-unironic:dev}
  pull_policy: never # the secrets service builds it
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-health: &health
  interval: 3s
  timeout: 10s
  retries: 10
  start_period: 2m

x-serve: &serve
  <<: *image
  environment:
    UNIRONIC_DATABASE_URL: postgres://unironic@postgres/unironic?sslmode=disable
    PGPASSFILE: /secrets/pgpass
    UNIRONIC_SECRET_KEY_FILE: /secrets/secret.key
    UNIRONIC_API_URL: http://api:6385
    UNIRONIC_BOOT_URL: http://boot:6180
    UNIRONIC_LOG_FORMAT: text
  volumes: ["secrets:/secrets:ro"]
  # Only the download cache is here, and the simulated images are small.
  tmpfs: ["/var/lib/unironic:uid=997,gid=994"]
  healthcheck: *health
  depends_on:
    postgres: {condition: service_healthy}

x-conductor: &conductor
  <<: *serve
  command: serve --roles conductor
  healthcheck:
    <<: *health
    test: curl -fsS --noproxy '*' -H 'X-OpenStack-Ironic-API-Version:latest' http://api:6385/v1/conductors/$$(uname -n) | grep -q '"alive":\s*true'
  depends_on:
    api: {condition: service_healthy}

services:
  secrets:
    <<: *image
    build:
      context: .
      args: [GO_IMAGE, BASE_IMAGE, VERSION]
    command: /usr/lib/unironic/make-secrets
    network_mode: none
    volumes: ["secrets:/var/lib/unironic"]
    healthcheck: {disable: true}

  postgres:
    image: ${POSTGRES_IMAGE:-postgres:15} # no newer than the pg_dump that unironic backup runs
    environment:
      POSTGRES_USER: unironic
      POSTGRES_PASSWORD_FILE: /secrets/database-password
    volumes:
      - database:/var/lib/postgresql/data
      - secrets:/secrets:ro
    healthcheck:
      <<: *health
      # Over TCP, because the server that sets up a new database answers only on its socket.
      test: pg_isready -h 127.0.0.1 -U unironic
    depends_on:
      secrets: {condition: service_completed_successfully}

  api:
    <<: *serve
    command: serve --roles api --allow-unauthenticated
    ports: ["127.0.0.1:${UNIRONIC_PORT:-6385}:6385"]

  conductor-1:
    <<: *conductor
    hostname: conductor-1

  conductor-2:
    <<: *conductor
    hostname: conductor-2

  boot:
    <<: *serve
    command: serve --roles boot

  rack:
    <<: *image
    # The listing is printed once every node is enrolled.
    command:
      - sh
      - -c
      - >-
        exec unironic sim --host 0.0.0.0 --advertised-host rack --first-port 8001 --image-port 8000
        --latency 200ms --boot-time 3s --step-time 3s --enrol-at http://api:6385 >/var/lib/unironic/rack.json
    tmpfs: ["/var/lib/unironic:uid=997,gid=994"]
    healthcheck:
      <<: *health
      test: test -s /var/lib/unironic/rack.json
    depends_on:
      boot: {condition: service_healthy}
      conductor-1: {condition: service_healthy}
      conductor-2: {condition: service_healthy}

volumes:
  database:
  secrets:
