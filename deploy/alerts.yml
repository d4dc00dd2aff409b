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
        expr: max(orders_busy) > 0 unless sum(rate(saga_step_milliseconds_count[5m])) > 0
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
      - alert: StepDown
        expr: max by (step) (saga_step_down) == 1
        for: 15s
        labels:
          severity: critical
        annotations:
          summary: The provider behind {{ $labels.step }} gives no answer
      - alert: ServiceFailing
        expr: sum by (step) (rate(saga_step_milliseconds_count{outcome="unknown"}[5m])) / sum by (step) (rate(saga_step_milliseconds_count[5m])) > 0.5 unless on (step) saga_step_down == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Most calls for {{ $labels.step }} get no definite answer
      - alert: WebhooksLate
        expr: max(saga_events_late) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'Alerts or outcomes that their receiver has not taken: {{ $value }}'
      - alert: WebhooksLost
        expr: max(saga_events_lost) > min_over_time(max(saga_events_lost)[1h:1m])
        labels:
          severity: critical
        annotations:
          summary: The delivery of an alert or an outcome was given up
