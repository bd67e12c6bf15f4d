# The Collector and Jaeger on this machine:   docker compose -f deploy/compose.yaml up
# With Prometheus and Alertmanager as well:   docker compose -f deploy/compose.yaml --profile metrics up
#
# Each server listens on every interface of its container, and is published on loopback only.

name: otel-evidence

services:
  collector:
    image: otel/opentelemetry-collector-contrib:0.139.0
    command: [--config, /etc/collector-config.yaml]
    environment:
      COLLECTOR_HOST: 0.0.0.0
      JAEGER_OTLP_URL: http://jaeger:14318
    volumes:
      - ../collector-config.yaml:/etc/collector-config.yaml:ro
    ports:
      - 127.0.0.1:4317:4317
      - 127.0.0.1:4318:4318
    depends_on: [jaeger]

  jaeger:
    image: jaegertracing/jaeger:2.12.0
    command: [--config, /etc/jaeger.yaml]
    environment:
      JAEGER_HOST: 0.0.0.0
    volumes:
      - ./jaeger.yaml:/etc/jaeger.yaml:ro
    ports:
      - 127.0.0.1:16686:16686

  prometheus:
    profiles: [metrics]
    image: prom/prometheus:v2.42.0
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./prometheus-rules.yaml:/etc/prometheus/prometheus-rules.yaml:ro
    ports:
      - 127.0.0.1:9090:9090

  alertmanager:
    profiles: [metrics]
    image: prom/alertmanager:v0.25.0
    volumes:
      - ./alertmanager.yaml:/etc/alertmanager/alertmanager.yml:ro
    ports:
      - 127.0.0.1:9093:9093
