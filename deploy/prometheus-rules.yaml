# Alerts on the metrics of otel_evidence, one for each service (`job`). docs/alerts.md explains them.
# The thresholds are starting points: set them a little above what your agents do on a good day.

groups:
  - name: otel-evidence
    rules:
      - record: job_status:evidence_verdicts:increase15m
        expr: sum by (job, status) (increase(evidence_verdicts_total[15m]))

      # Runs without an answer are left out, so that an outage of the model does not dilute the shares below.
      - record: job:evidence_answers:increase15m
        expr: sum by (job) (job_status:evidence_verdicts:increase15m{status!="no_answer"})

      - alert: UnsupportedAnswerRate
        expr: >-
          sum by (job) (increase(evidence_verdicts_total{status="unsupported", muted!="true"}[15m]))
          / (job:evidence_answers:increase15m >= 20) > 0.1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of the answers of {{ $labels.job }} are unsupported"
          description: Search Jaeger for the tag evidence.status=unsupported.

      - alert: UnverifiableAnswerRate
        expr: >-
          sum by (job) (job_status:evidence_verdicts:increase15m{status="unverifiable"})
          / (job:evidence_answers:increase15m >= 20) > 0.2
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of the answers of {{ $labels.job }} cannot be checked"
          description: Evidence is hidden, cut or lost. Run otel-evidence doctor on one of the traces.

      # The first half sees a busy service stop, whether its series go flat or vanish.
      # The second sees a set-up in which no service reports at all.
      - alert: EvidenceCheckerSilent
        expr: >-
          (sum by (job) (increase(evidence_verdicts_total[1d])) >= 500
          unless sum by (job) (job_status:evidence_verdicts:increase15m) > 0)
          or absent_over_time(evidence_verdicts_total[1d])
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: 'No verdicts from {{ or $labels.job "any service" }}'
          description: The agents have stopped, or their answers are no longer checked, or the metrics do not arrive.

      # A series appears with its first loss, a step that increase() cannot see. The second half sees it.
      - alert: EvidenceDropped
        expr: >-
          sum by (job, reason) (increase(evidence_dropped_total{reason=~"(alert|sink|store|forward)_.*|check_shed|internal_error"}[15m])) > 0
          or sum by (job, reason) (evidence_dropped_total{reason=~"(alert|sink|store|forward)_.*|check_shed|internal_error"}
          unless evidence_dropped_total offset 15m) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }} lost verdicts or alerts: {{ $labels.reason }}"
          description: The service's log names the target or the place, under the logger otel_evidence.
