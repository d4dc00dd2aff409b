# promtool test rules deploy/alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 15s
tests:
  - name: all is well
    interval: 1m
    input_series:
      - { series: orders_needing_attention, values: 0x30 }
      - { series: orders_needing_attention_oldest_seconds, values: 0x30 }
      - { series: orders_busy, values: 3x30 }
      - { series: saga_events_late, values: 0x30 }
      - { series: saga_events_lost, values: 0x30 }
      - { series: 'saga_step_down{step="charge", action="do"}', values: 0x30 }
      - { series: 'saga_step_milliseconds_count{step="charge", outcome="done"}', values: 0+60x30 }
      - { series: 'saga_step_milliseconds_count{step="charge", outcome="unknown"}', values: 0+1x30 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 20m, exp_samples: [] }

  - name: payments fails most calls, and a refund has waited for hours
    interval: 1m
    input_series:
      - { series: orders_needing_attention, values: 2x30 }
      - { series: orders_needing_attention_oldest_seconds, values: 15000x30 }
      - { series: 'saga_step_milliseconds_count{step="charge", outcome="unknown"}', values: 0+5x30 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="OrdersNeedAttention"}', value: 1 }
          - { labels: '{alertname="OrderWaitingTooLong"}', value: 1 }
          - { labels: '{alertname="ServiceFailing"}', value: 1 }

  - name: no worker, and then no API
    interval: 1m
    input_series:
      - { series: orders_needing_attention, values: 0x10 }
      - { series: orders_busy, values: 3x10 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ labels: '{alertname="OrdersNotMoving"}', value: 1 }]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples: [{ labels: '{alertname="OrderMetricsMissing"}', value: 1 }]

  - name: all that is in flight waits for a decision, a retry or a provider
    interval: 1m
    input_series:
      - { series: orders_needing_attention, values: 0x30 }
      - { series: orders_in_flight, values: 3x30 }
      - { series: orders_busy, values: 0x30 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 20m, exp_samples: [] }

  - name: delivery is down for twenty minutes, as two workers see it, and that is one page
    interval: 15s
    input_series:
      - { series: orders_needing_attention, values: 0x160 }
      - { series: orders_busy, values: 2x160 }
      - { series: 'saga_step_down{step="book", action="do", instance="a"}', values: _x4 1x79 0x76 }
      - { series: 'saga_step_down{step="book", action="do", instance="b"}', values: _x5 1x78 0x76 }
      - { series: 'saga_step_down{step="book", action="undo", instance="a"}', values: _x30 1x53 0x76 }
      - { series: 'saga_step_milliseconds_count{step="book", outcome="unknown"}', values: 0+5x83 415x76 }
      - { series: 'saga_step_milliseconds_count{step="book", outcome="done"}', values: 0x83 0+5x76 }
    alert_rule_test:
      # The outage begins at one minute.
      - alertname: StepDown
        eval_time: 1m30s
        exp_alerts:
          - exp_labels: { step: book, severity: critical }
            exp_annotations: { summary: The provider behind book gives no answer }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS)
        eval_time: 20m
        exp_samples: [{ labels: '{alertname="StepDown"}', value: 1 }]
      - expr: max_over_time(ALERTS{alertstate="firing", alertname!="StepDown"}[40m])
        eval_time: 40m
        exp_samples: []
      - { expr: 'ALERTS{alertstate="firing"}', eval_time: 22m, exp_samples: [] }

  - name: a receiver is away for three minutes, and then for long
    interval: 1m
    input_series:
      - { series: orders_needing_attention, values: 0x30 }
      - { series: saga_events_late, values: 0 2x2 0x5 4x20 }
    alert_rule_test:
      - { alertname: WebhooksLate, eval_time: 3m, exp_alerts: [] }
      - alertname: WebhooksLate
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: 'Alerts or outcomes that their receiver has not taken: 4' }

  - name: an event is lost soon after older losses have left the count, and pages for an hour
    interval: 1m
    input_series:
      - { series: saga_events_lost, values: 3x69 1x9 2x90 }
    alert_rule_test:
      - { alertname: WebhooksLost, eval_time: 75m, exp_alerts: [] }
      - alertname: WebhooksLost
        eval_time: 81m
        exp_alerts: &lost
          - exp_labels: { severity: critical }
            exp_annotations: { summary: The delivery of an alert or an outcome was given up }
      - { alertname: WebhooksLost, eval_time: 145m, exp_alerts: [] }

  - name: an event is lost while the API is replaced
    interval: 1m
    input_series:
      - { series: 'saga_events_lost{instance="old"}', values: 0x9 stale }
      - { series: 'saga_events_lost{instance="new"}', values: _x11 1x20 }
    alert_rule_test:
      - { alertname: WebhooksLost, eval_time: 15m, exp_alerts: *lost }
