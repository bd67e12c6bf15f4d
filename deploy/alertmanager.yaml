# Alertmanager as compose.yaml runs it. Alerts show on its page; give the receiver somewhere to send them.

route:
  receiver: team
  # A new kind of fault makes a new group, so it does not wait for group_interval.
  group_by: [alertname, job, service, agent, finding, source]
  group_wait: 5s

receivers:
  - name: team
    # webhook_configs:
    #   - url: https://example.com/hook
