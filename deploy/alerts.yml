# Printed by `saga alerts`. docs/monitoring.md has a runbook for each rule.
groups:
  - name: orders
    rules:
      - alert: OrdersNeedAttention
        expr: max(orders_needing_attention) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'Orders that wait for a person: {{ $value }}'
      - alert: OrderWaitingTooLong
        expr: max(orders_needing_attention_oldest_seconds) > 4 * 3600
        labels:
          severity: critical
        annotations:
          summary: One of the orders has waited for a person for over four hours
      - alert: OrdersNotMoving
        expr: (max(orders_in_flight) - (max(orders_waiting) or vector(0))) > 0 unless sum(rate(saga_step_milliseconds_count[5m])) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Orders are in flight, but no worker runs a step
      - alert: OrderMetricsMissing
        expr: absent(orders_needing_attention)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The order API, or Temporal behind it, does not answer
      - alert: ServiceFailing
        expr: sum by (step) (rate(saga_step_milliseconds_count{outcome="unknown"}[5m])) / sum by (step) (rate(saga_step_milliseconds_count[5m])) > 0.5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Most calls for {{ $labels.step }} get no definite answer
