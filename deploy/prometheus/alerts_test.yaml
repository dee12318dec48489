rule_files: [alerts.yaml]

tests:
  - name: a fleet with everyday trouble raises nothing
    interval: 1m
    input_series:
      - {values: 1x40, series: 'unironic_database_up{job="u", instance="a"}'}
      - {values: 2x40, series: 'unironic_live_conductors{job="u", instance="a"}'}
      - {values: 1x40, series: 'unironic_oldest_due_work_age_seconds{job="u", instance="a"}'}
      - {values: 30x40, series: 'unironic_oldest_due_poll_age_seconds{job="u", instance="a"}'}
      - {values: 7x40, series: 'unironic_lease_takeovers_total{job="u", instance="a"}'}
      - {values: 4x40, series: 'unironic_nodes_in_maintenance{job="u", instance="a", cause="requested"}'}
      - {values: 0x30 1x10, series: 'unironic_nodes_in_maintenance{job="u", instance="a", cause="power failure"}'}
      - {values: 90x40, series: 'unironic_nodes{job="u", instance="a", state="active"}'}
      - {values: 0x30 1x10, series: 'unironic_nodes{job="u", instance="a", state="deploy failed"}'}
      - {values: 0+100x40, series: 'unironic_bmc_call_duration_seconds_count{job="u", instance="a", protocol="redfish"}'}
      - {values: 0+5x40, series: 'unironic_bmc_call_errors_total{job="u", instance="a", protocol="redfish", kind="no_answer"}'}
      - {values: 0+50x40, series: 'unironic_bmc_call_errors_total{job="u", instance="a", protocol="redfish", kind="other"}'}
      - {values: 0+90x40, series: 'unironic_api_requests_total{job="u", instance="a", code="404"}'}
      - {values: 0+1x40, series: 'unironic_api_requests_total{job="u", instance="a", code="503"}'}
      - {values: 0+1x40, series: 'unironic_power_surprises_total{job="u", instance="a", state="power on"}'}
      - {values: 30x40, series: 'unironic_webhook_oldest_undelivered_age_seconds{job="u", instance="a"}'}
      - {values: 5x40, series: 'unironic_cache_needed_bytes{job="u", instance="a"}'}
      - {values: 5x40, series: 'unironic_cache_capacity_bytes{job="u", instance="a"}'}
      - {values: 3x40, series: 'unironic_nodes_unhealthy{job="u", instance="a", health="Critical", maintenance="true"}'}
      - {values: 0x40, series: 'unironic_nodes_unhealthy{job="u", instance="a", health="Critical", maintenance="false"}'}
      - {values: 0x30 1x10, series: 'unironic_nodes_unhealthy{job="u", instance="a", health="Warning", maintenance="false"}'}
    promql_expr_test:
      - {eval_time: 40m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}

  - name: each alert fires once, however many processes report the fleet
    interval: 1m
    input_series:
      - {values: 0x40, series: 'unironic_database_up{job="u", instance="a"}'}
      - {values: 0x40, series: 'unironic_live_conductors{job="u", instance="a"}'}
      - {values: 120x40, series: 'unironic_oldest_due_work_age_seconds{job="u", instance="a"}'}
      - {values: 600x40, series: 'unironic_oldest_due_poll_age_seconds{job="u", instance="a"}'}
      - {values: 0x30 3x10, series: 'unironic_lease_takeovers_total{job="u", instance="a"}'}
      - {values: 3x40, series: 'unironic_nodes_in_maintenance{job="u", instance="a", cause="power failure"}'}
      - {values: 2x40, series: 'unironic_nodes{job="u", instance="a", state="deploy failed"}'}
      - {values: 0+100x40, series: 'unironic_bmc_call_duration_seconds_count{job="u", instance="a", protocol="redfish"}'}
      - {values: 0+50x40, series: 'unironic_bmc_call_errors_total{job="u", instance="a", protocol="redfish", kind="no_answer"}'}
      - {values: 0+90x40, series: 'unironic_api_requests_total{job="u", instance="a", code="404"}'}
      - {values: 0+10x40, series: 'unironic_api_requests_total{job="u", instance="a", code="503"}'}
      - {values: 2x40, series: 'unironic_nodes{job="u", instance="b", state="deploy failed"}'}
      - {values: 0x30 1x10, series: 'unironic_power_surprises_total{job="u", instance="a", state="power off"}'}
      - {values: 900x40, series: 'unironic_webhook_oldest_undelivered_age_seconds{job="u", instance="a"}'}
      - {values: 0x40, series: 'unironic_webhook_oldest_undelivered_age_seconds{job="u", instance="b"}'}
      - {values: 6x40, series: 'unironic_cache_needed_bytes{job="u", instance="a"}'}
      - {values: 5x40, series: 'unironic_cache_capacity_bytes{job="u", instance="a"}'}
      - {values: 2x40, series: 'unironic_nodes_unhealthy{job="u", instance="a", health="Critical", maintenance="false"}'}
      - {values: 2x40, series: 'unironic_nodes_unhealthy{job="u", instance="b", health="Critical", maintenance="false"}'}
      - {values: 5x40, series: 'unironic_nodes_unhealthy{job="u", instance="a", health="Warning", maintenance="false"}'}
    alert_rule_test:
      - alertname: UnironicHealthCritical
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: u, severity: critical}
            exp_annotations:
              summary: "Machines whose BMC reports Critical: 2."
              description: unironic explain lists them, with the entry of the hardware log that says why.
      - alertname: UnironicHealthWarning
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: u, severity: warning}
            exp_annotations:
              summary: "Machines whose BMC reports Warning: 5."
              description: unironic explain lists them, with the entry of the hardware log that says why.
      - alertname: UnironicPowerSurprise
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: u, severity: warning}
            exp_annotations:
              summary: "A machine was found switched off, by no request."
              description: unironic explain lists it, unless --restore-power has switched it on again.
      - alertname: UnironicCacheTooSmall
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: u, severity: warning, instance: a}
            exp_annotations:
              summary: "The cache of a is too small for the boots in use."
              description: Raise --cache-size, or free disk space. An evicted file is lost once its origin changes.
      - alertname: UnironicDatabaseDown
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: u, severity: critical, instance: a}
            exp_annotations:
              summary: "a cannot read the database."
              description: Nothing is accepted or worked on without PostgreSQL. The process's log has the error.
      - alertname: UnironicNoConductor
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: u, severity: critical}
            exp_annotations:
              summary: "No conductor is running."
              description: Start unironic serve with the conductor role. Work that is an hour overdue is given up.
      - alertname: UnironicWorkOverdue
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: u, severity: critical}
            exp_annotations:
              summary: "Work has waited 2m 0s for a conductor."
              description: A conductor group has no conductor, or too few. unironic explain names the nodes.
      - alertname: UnironicPollsOverdue
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: u, severity: warning}
            exp_annotations:
              summary: "Power polls are 10m 0s late."
              description: Power states are going stale. Add a conductor, or raise --power-sync-interval.
      - alertname: UnironicLeasesTakenOver
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: u, severity: warning}
            exp_annotations:
              summary: "A conductor died or stalled while it held nodes."
              description: Its work was taken up again. Its log, or its host's, says why it stopped.
      - alertname: UnironicNodesFaulty
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: u, severity: warning, cause: power failure}
            exp_annotations:
              summary: "Nodes in maintenance for power failure: 3."
              description: unironic explain lists them, with the way out.
      - alertname: UnironicNodesFailed
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: u, severity: warning, state: deploy failed}
            exp_annotations:
              summary: "Nodes in deploy failed: 2."
              description: unironic explain lists them, with the way out.
      - alertname: UnironicWebhookUndelivered
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: u, severity: warning}
            exp_annotations:
              summary: "A notice has waited 15m 0s for the webhook."
              description: The log has the receiver's answer. Until it accepts, nobody is told of nodes or rollouts.
      - alertname: UnironicBMCsSilent
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: u, severity: warning, protocol: redfish}
            exp_annotations:
              summary: "50% of redfish calls get no answer."
              description: Check the network between the conductors and the BMCs.
      - alertname: UnironicAPIErrors
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: u, severity: warning}
            exp_annotations:
              summary: "10% of API requests fail with a server error."
              description: The log has each request's cause.
