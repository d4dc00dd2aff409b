# promtool test rules deploy/alerts.test.yml
rule_files: [alerts.yml]
tests:
  - name: all is well
    interval: 1m
    input_series:
      - { series: orders_needing_attention, values: 0x30 }
      - { series: orders_needing_attention_oldest_seconds, values: 0x30 }
      - { series: orders_in_flight, values: 3x30 }
      - { series: 'saga_step_milliseconds_count{step="charge", outcome="done"}', values: 0+60x30 }
      - { series: 'saga_step_milliseconds_count{step="charge", outcome="unknown"}', values: 0+1x30 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 20m, exp_samples: [] }

  - name: payments is down, and a refund has waited for hours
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
      - { series: orders_in_flight, values: 3x10 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{ labels: '{alertname="OrdersNotMoving"}', value: 1 }]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples: [{ labels: '{alertname="OrderMetricsMissing"}', value: 1 }]

  - name: all that is in flight waits for a decision
    interval: 1m
    input_series:
      - { series: orders_needing_attention, values: 0x30 }
      - { series: orders_in_flight, values: 3x30 }
      - { series: orders_waiting, values: 3x30 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 20m, exp_samples: [] }
