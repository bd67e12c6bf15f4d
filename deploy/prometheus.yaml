# Prometheus as compose.yaml runs it.

global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [prometheus-rules.yaml]

scrape_configs:
  - job_name: collector
    # Keeps each service's name as `job`; without it, all of them would be "collector".
    honor_labels: true
    static_configs:
      - targets: ["collector:8889"]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]
