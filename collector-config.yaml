# An OpenTelemetry Collector for agents: OTLP in, traces out to Jaeger, metrics out to Prometheus.
#
#     otelcol-contrib --config collector-config.yaml
#
# It listens on this machine only, because traces hold users' text and nothing here asks for a password.
# docs/jaeger.md lists the variables below.

receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:COLLECTOR_HOST:-127.0.0.1}:${env:COLLECTOR_HTTP_PORT:-4318}
      grpc:
        endpoint: ${env:COLLECTOR_HOST:-127.0.0.1}:${env:COLLECTOR_GRPC_PORT:-4317}
        # Spans with evidence are large, and a batch over the default 4 MiB is refused whole.
        max_recv_msg_size_mib: 20

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 512
    spike_limit_mib: 128
  batch:
    timeout: 1s
    # Keeps a request under Jaeger's 20 MiB at up to 80 kB a span.
    send_batch_size: 256
    send_batch_max_size: 256

exporters:
  # Collectors from 0.144 call this otlp_http and still accept the name that older ones need.
  otlphttp/jaeger:
    # Not 4318: on one machine, the Collector has that port.
    endpoint: ${env:JAEGER_OTLP_URL:-http://127.0.0.1:14318}
  prometheus:
    endpoint: ${env:COLLECTOR_HOST:-127.0.0.1}:${env:COLLECTOR_METRICS_PORT:-8889}

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, batch]
      exporters: [otlphttp/jaeger]
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, batch]
      exporters: [prometheus]
