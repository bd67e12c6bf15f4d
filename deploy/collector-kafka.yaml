# An OpenTelemetry Collector that feeds `otel-evidence serve --kafka` workers, and Jaeger beside them.
#
#     KAFKA_BROKERS=kafka:9092 otelcol-contrib --config deploy/collector-kafka.yaml
#
# Run as many as you need: the key of each message, not the Collector that it passed, brings a trace together.
# docs/scaling.md has the rest.

receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:COLLECTOR_HOST:-127.0.0.1}:${env:COLLECTOR_HTTP_PORT:-4318}
      grpc:
        endpoint: ${env:COLLECTOR_HOST:-127.0.0.1}:${env:COLLECTOR_GRPC_PORT:-4317}
        max_recv_msg_size_mib: 20

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 512
    spike_limit_mib: 128

exporters:
  kafka:
    brokers: ${env:KAFKA_BROKERS:-127.0.0.1:9092}
    # A worker must see all of a trace, or it would judge an answer without its evidence.
    partition_traces_by_id: true
    # Some instrumentations put messages only in log records. They share the topic, to reach the same worker.
    partition_logs_by_trace_id: true
    traces:
      topic: ${env:KAFKA_TOPIC:-otlp_spans}
    logs:
      topic: ${env:KAFKA_TOPIC:-otlp_spans}
    producer:
      required_acks: -1
      compression: zstd
      # One trace's share of a batch, before compression. The topic's max.message.bytes applies after it.
      max_message_bytes: 20000000
    sending_queue: &batches
      batch:
        sizer: bytes
        # This counts against the settle time of `otel-evidence serve`, so keep it short.
        flush_timeout: 200ms
        min_size: 1048576
        # Under the 20 MiB that Jaeger takes in one request.
        max_size: 16777216
  otlphttp/jaeger:
    endpoint: ${env:JAEGER_OTLP_URL:-http://127.0.0.1:14318}
    sending_queue: *batches

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [kafka, otlphttp/jaeger]
    logs:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [kafka]
