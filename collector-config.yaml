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

exporters:
  # Collectors from 0.144 call this otlp_http and still accept the name that older ones need.
  otlphttp/jaeger:
    # Not 4318: on one machine, the Collector has that port.
    endpoint: ${env:JAEGER_OTLP_URL:-http://127.0.0.1:14318}
    sending_queue:
      batch:
        sizer: bytes
        # This counts against the settle time of `otel-evidence serve`, so keep it short.
        flush_timeout: 200ms
        min_size: 1048576
        # Under the 20 MiB that Jaeger takes in one request.
        max_size: 16777216
  prometheus:
    endpoint: ${env:COLLECTOR_HOST:-127.0.0.1}:${env:COLLECTOR_METRICS_PORT:-8889}

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlphttp/jaeger]
    metrics:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [prometheus]
