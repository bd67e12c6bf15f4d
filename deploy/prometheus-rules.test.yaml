# promtool test rules deploy/prometheus-rules.test.yaml

rule_files: [prometheus-rules.yaml]

tests:
  - name: a high unsupported share fires, and a low share, a muted one or a handful of answers does not
    interval: 1m
    input_series:
      - {series: 'evidence_verdicts_total{job="wrong", instance="a", status="unsupported"}', values: 0+2x30}
      - {series: 'evidence_verdicts_total{job="wrong", instance="b", status="supported"}', values: 0+8x30}
      - {series: 'evidence_verdicts_total{job="wrong", instance="b", status="no_answer"}', values: 0+90x30}
      - {series: 'evidence_verdicts_total{job="right", status="unsupported"}', values: 0+1x30}
      - {series: 'evidence_verdicts_total{job="right", status="supported"}', values: 0+19x30}
      - {series: 'evidence_verdicts_total{job="muted", status="unsupported", muted="true"}', values: 0+10x30}
      - {series: 'evidence_verdicts_total{job="quiet", status="unsupported"}', values: 0+1x30}
    alert_rule_test:
      - {eval_time: 4m, alertname: UnsupportedAnswerRate, exp_alerts: []}
      - {eval_time: 30m, alertname: UnverifiableAnswerRate, exp_alerts: []}
      - {eval_time: 30m, alertname: EvidenceCheckerSilent, exp_alerts: []}
      - eval_time: 30m
        alertname: UnsupportedAnswerRate
        exp_alerts:
          - exp_labels: {job: wrong, severity: warning}
            exp_annotations:
              summary: 20% of the answers of wrong are unsupported
              description: Search Jaeger for the tag evidence.status=unsupported.

  - name: a high unverifiable share fires, and resolves when the evidence is back
    interval: 1m
    input_series:
      - {series: 'evidence_verdicts_total{job="blind", status="unverifiable"}', values: 0+5x30 150x29}
      - {series: 'evidence_verdicts_total{job="blind", status="supported"}', values: 0+5x60}
      - {series: 'evidence_verdicts_total{job="seeing", status="unverifiable"}', values: 0+1x60}
      - {series: 'evidence_verdicts_total{job="seeing", status="supported"}', values: 0+9x60}
    alert_rule_test:
      - eval_time: 30m
        alertname: UnverifiableAnswerRate
        exp_alerts:
          - exp_labels: {job: blind, severity: warning}
            exp_annotations:
              summary: 50% of the answers of blind cannot be checked
              description: Evidence is hidden, cut or lost. Run otel-evidence doctor on one of the traces.
      - {eval_time: 60m, alertname: UnverifiableAnswerRate, exp_alerts: []}

  - name: a busy service that goes flat or vanishes is silent, and a restarted or seldom used one is not
    interval: 1m
    input_series:
      - {series: 'evidence_verdicts_total{job="flat", status="supported"}', values: 0+20x60 1200x59}
      - {series: 'evidence_verdicts_total{job="gone", status="supported"}', values: 0+20x60 stale}
      - {series: 'evidence_verdicts_total{job="restarted", status="supported"}', values: 0+20x60 0+20x59}
      - {series: 'evidence_verdicts_total{job="seldom", status="supported"}', values: 0+1x10 10x109}
    alert_rule_test:
      - {eval_time: 80m, alertname: EvidenceCheckerSilent, exp_alerts: []}
      - eval_time: 120m
        alertname: EvidenceCheckerSilent
        exp_alerts:
          - exp_labels: {job: flat, severity: warning}
            exp_annotations:
              summary: No verdicts from flat
              description: &silent >-
                The agents have stopped, or their answers are no longer checked, or the metrics do not arrive.
          - exp_labels: {job: gone, severity: warning}
            exp_annotations: {summary: No verdicts from gone, description: *silent}

  - name: metrics that never arrive are silence too
    interval: 1m
    input_series:
      - {series: 'up{job="collector"}', values: 1x30}
    alert_rule_test:
      - eval_time: 30m
        alertname: EvidenceCheckerSilent
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: No verdicts from any service, description: *silent}

  - name: the first lost alert fires, a later one fires again, and an old loss does not
    interval: 1m
    input_series:
      - {series: 'evidence_dropped_total{job="shop", reason="alert_failed"}', values: _x10 1x39 2x10}
    alert_rule_test:
      - eval_time: 15m
        alertname: EvidenceDropped
        exp_alerts: &lost
          - exp_labels: {job: shop, reason: alert_failed, severity: warning}
            exp_annotations:
              summary: "shop lost verdicts or alerts: alert_failed"
              description: The service's log names the target or the place, under the logger otel_evidence.
      - {eval_time: 40m, alertname: EvidenceDropped, exp_alerts: []}
      - {eval_time: 55m, alertname: EvidenceDropped, exp_alerts: *lost}
