# Prometheus alert rules. They expect the scrape job to be named "taskmeter".
groups:
  - name: taskmeter
    rules:
      - alert: TaskmeterAgentDown
        expr: up{job="taskmeter"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The agent on {{ $labels.instance }} does not answer. See `journalctl -u taskmeter`."

      - alert: TaskmeterAgentRestarting
        expr: changes(taskmeter_agent_start_time_seconds[30m]) > 3
        labels:
          severity: warning
        annotations:
          summary: "The agent on {{ $labels.instance }} keeps restarting. See `journalctl -u taskmeter`."

      # A lost wake-up delays a record and loses none.
      - alert: TaskmeterLosingEvents
        expr: increase(taskmeter_losses_total{cause!~"lost_wakeup|dropped_unexported"}[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "Figures from {{ $labels.instance }} may be low: {{ $labels.cause }}."

      - alert: TaskmeterDroppedUnexported
        expr: increase(taskmeter_losses_total{cause="dropped_unexported"}[6h]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} dropped records that were never exported. Export more often, or raise the store's bounds."

      - alert: TaskmeterStoreFailing
        expr: taskmeter_store_waiting_records > 0 and increase(taskmeter_store_failures_total[5m]) > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} cannot store its records. Check for a full disk or a held lock."

      - alert: TaskmeterTasksNearLimit
        expr: sum by (kind, user) (taskmeter_tasks_near_limit) > 0
        for: 5m
        labels:
          severity: info
        annotations:
          summary: "{{ $value }} {{ $labels.kind }} tasks of {{ $labels.user }} hold 90% of their memory or more. See `taskmeter autoset`."
