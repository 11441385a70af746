# Two nodes behind nginx, with MariaDB, Redis and OpenSearch. Only nginx is published. See docs/deploy.md.
name: citewell

x-node: &node
  build: ..
  command: [serve, --host, 0.0.0.0, --settings, /etc/citewell/settings.yaml]
  environment:
    CITEWELL_SECRET_KEY: ${CITEWELL_SECRET_KEY:?set it in deploy/.env}
    CITEWELL_DATABASE_URL: mysql://citewell:${DATABASE_PASSWORD:?set it in deploy/.env}@database/citewell
    CITEWELL_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in deploy/.env}@redis
    CITEWELL_FILES_URL: file:///files
    CITEWELL_TRUSTED_PROXIES: 172.30.84.0/24
  depends_on:
    database: { condition: service_healthy }
    redis: { condition: service_healthy }
    search: { condition: service_healthy }
  networks: [front, stores]
  init: true
  restart: unless-stopped
  # Running answers get 20 s to finish.
  stop_grace_period: 40s

services:
  node1:
    <<: *node
    hostname: node1
    volumes: [node1:/data, files:/files, ./settings.yaml:/etc/citewell/settings.yaml:ro]

  node2:
    <<: *node
    hostname: node2
    volumes: [node2:/data, files:/files, ./settings.yaml:/etc/citewell/settings.yaml:ro]

  proxy:
    image: nginx:1.28
    ports: ["443:443"]
    volumes: [./nginx.conf:/etc/nginx/conf.d/default.conf:ro, ./tls:/etc/nginx/tls:ro]
    # nginx looks the nodes up when it starts, so it restarts with them.
    depends_on:
      node1: { condition: service_started, restart: true }
      node2: { condition: service_started, restart: true }
    networks: [front]
    restart: unless-stopped

  database:
    image: mariadb:10.11
    environment:
      MARIADB_DATABASE: citewell
      MARIADB_USER: citewell
      MARIADB_PASSWORD: ${DATABASE_PASSWORD}
      MARIADB_RANDOM_ROOT_PASSWORD: "1"
    volumes: [database:/var/lib/mysql]
    healthcheck: { test: [CMD, healthcheck.sh, --connect, --innodb_initialized], interval: 5s, retries: 30 }
    networks: [stores]
    restart: unless-stopped

  redis:
    image: redis:7
    command: [redis-server, --requirepass, "${REDIS_PASSWORD}", --save, "", --maxmemory, 1gb, --maxmemory-policy, volatile-lru]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck: { test: [CMD, redis-cli, ping], interval: 5s }
    networks: [stores]
    restart: unless-stopped

  search:
    image: opensearchproject/opensearch:3.5.0
    environment:
      discovery.type: single-node
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      DISABLE_SECURITY_PLUGIN: "true"
      OPENSEARCH_JAVA_OPTS: -Xms1g -Xmx1g
    volumes: [search:/usr/share/opensearch/data]
    healthcheck: { test: [CMD, curl, -fs, "http://127.0.0.1:9200/_cluster/health"], interval: 5s, retries: 60 }
    networks: [stores]
    restart: unless-stopped

networks:
  front:
    ipam: { config: [{ subnet: 172.30.84.0/24 }] }
  stores:
    internal: true

volumes: { node1: {}, node2: {}, files: {}, database: {}, search: {} }
