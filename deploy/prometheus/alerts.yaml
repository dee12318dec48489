# Every process reports the fleet's gauges, so the rules take their max. One job is one installation.
groups:
  - name: unironic
    rules:
      - alert: UnironicDatabaseDown
        expr: unironic_database_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read the database."
          description: Nothing is accepted or worked on without PostgreSQL. The process's log has the error.

      - alert: UnironicNoConductor
        expr: max by (job) (unironic_live_conductors) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No conductor is running."
          description: Start unironic serve with the conductor role. Work that is an hour overdue is given up.

      - alert: UnironicWorkOverdue
        expr: max by (job) (unironic_oldest_due_work_age_seconds) > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Work has waited {{ $value | humanizeDuration }} for a conductor."
          description: A conductor group has no conductor, or too few. unironic explain names the nodes.

      - alert: UnironicPollsOverdue
        expr: max by (job) (unironic_oldest_due_poll_age_seconds) > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Power polls are {{ $value | humanizeDuration }} late."
          description: Power states are going stale. Add a conductor, or raise --power-sync-interval.

      - alert: UnironicLeasesTakenOver
        expr: sum by (job) (increase(unironic_lease_takeovers_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A conductor died or stalled while it held nodes."
          description: Its work was taken up again. Its log, or its host's, says why it stopped.

      - alert: UnironicNodesFaulty
        expr: max by (job, cause) (unironic_nodes_in_maintenance{cause!="requested"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Nodes in maintenance for {{ $labels.cause }}: {{ $value }}."
          description: unironic explain lists them, with the way out.

      - alert: UnironicNodesFailed
        expr: max by (job, state) (unironic_nodes{state=~".* failed|error"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Nodes in {{ $labels.state }}: {{ $value }}."
          description: unironic explain lists them, with the way out.

      - alert: UnironicHealthCritical
        expr: max by (job) (unironic_nodes_unhealthy{health="Critical", maintenance="false"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Machines whose BMC reports Critical: {{ $value }}."
          description: unironic explain lists them, with the entry of the hardware log that says why.

      - alert: UnironicHealthWarning
        expr: max by (job) (unironic_nodes_unhealthy{health="Warning", maintenance="false"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Machines whose BMC reports Warning: {{ $value }}."
          description: unironic explain lists them, with the entry of the hardware log that says why.

      - alert: UnironicPowerSurprise
        expr: sum by (job) (increase(unironic_power_surprises_total{state="power off"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A machine was found switched off, by no request."
          description: unironic explain lists it, unless --restore-power has switched it on again.

      - alert: UnironicCacheTooSmall
        expr: unironic_cache_needed_bytes > unironic_cache_capacity_bytes
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The cache of {{ $labels.instance }} is too small for the boots in use."
          description: Raise --cache-size, or free disk space. An evicted file is lost once its origin changes.

      - alert: UnironicWebhookUndelivered
        expr: max by (job) (unironic_webhook_oldest_undelivered_age_seconds) > 600
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A notice has waited {{ $value | humanizeDuration }} for the webhook."
          description: The log has the receiver's answer. Until it accepts, nobody is told of nodes or rollouts.

      - alert: UnironicBMCsSilent
        expr: |
          sum by (job, protocol) (rate(unironic_bmc_call_errors_total{kind="no_answer"}[5m]))
            / sum by (job, protocol) (rate(unironic_bmc_call_duration_seconds_count[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.protocol }} calls get no answer."
          description: Check the network between the conductors and the BMCs.

      - alert: UnironicAPIErrors
        expr: |
          sum by (job) (rate(unironic_api_requests_total{code=~"5.."}[5m]))
            / sum by (job) (rate(unironic_api_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of API requests fail with a server error."
          description: The log has each request's cause.
