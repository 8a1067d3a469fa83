# Each rule fires for the sick instance, and none for the well one.
rule_files: [../../packaging/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="taskmeter",instance="sick"}', values: 1x10 0x30}
      - {series: 'up{job="taskmeter",instance="well"}', values: 1x27 0 0 0 1x10}
      - {series: 'up{job="other",instance="well"}', values: 0x40}
      - {series: 'taskmeter_agent_start_time_seconds{instance="sick"}', values: 1x20 2+1x20}
      - {series: 'taskmeter_agent_start_time_seconds{instance="well"}', values: 1x20 2x20}
      - {series: 'taskmeter_losses_total{instance="sick",cause="untracked_tree"}', values: 0x20 1x20}
      - {series: 'taskmeter_losses_total{instance="sick",cause="dropped_unexported"}', values: 0x20 9x20}
      - {series: 'taskmeter_losses_total{instance="well",cause="untracked_tree"}', values: 5x40}
      - {series: 'taskmeter_losses_total{instance="well",cause="lost_wakeup"}', values: 0+1x40}
      - {series: 'taskmeter_store_waiting_records{instance="sick"}', values: 0x10 1+1x30}
      - {series: 'taskmeter_store_failures_total{instance="sick"}', values: 0x10 1+6x30}
      - {series: 'taskmeter_store_waiting_records{instance="well"}', values: 2x40}
      - {series: 'taskmeter_store_failures_total{instance="well"}', values: 3x40}
      - {series: 'taskmeter_tasks_near_limit{instance="sick",kind="map",user="ann"}', values: 0x20 2x20}
      - {series: 'taskmeter_tasks_near_limit{instance="well",kind="map",user="bob"}', values: 0x28 1x3}
    promql_expr_test:
      - eval_time: 9m
        expr: ALERTS
        exp_samples: []
      - eval_time: 30m
        expr: count by (alertname, instance, user) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="TaskmeterAgentDown",instance="sick"}', value: 1}
          - {labels: '{alertname="TaskmeterAgentRestarting",instance="sick"}', value: 1}
          - {labels: '{alertname="TaskmeterLosingEvents",instance="sick"}', value: 1}
          - {labels: '{alertname="TaskmeterDroppedUnexported",instance="sick"}', value: 1}
          - {labels: '{alertname="TaskmeterStoreFailing",instance="sick"}', value: 1}
          - {labels: '{alertname="TaskmeterTasksNearLimit",user="ann"}', value: 1}
