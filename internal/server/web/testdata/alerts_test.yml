rule_files: [../../../../packaging/metrics/alerts.yml]
evaluation_interval: 5m

tests:
  - name: a sound server is quiet, and removals that wait for a pause are no surprise
    interval: 5m
    input_series:
      - {series: 'up{job="groupshare"}', values: 1x100}
      - {series: 'groupshare_cycle_timestamp_seconds{job="groupshare"}', values: 0+300x100}
      - {series: 'groupshare_backup_due_timestamp_seconds{job="groupshare"}', values: 86400x100}
      - {series: 'groupshare_cordons{job="groupshare", state="waiting"}', values: 3x100}
      - {series: 'groupshare_removals_paused{job="groupshare"}', values: 1x100}
      - {series: 'groupshare_stranded_cores{job="groupshare"}', values: 25x100}
      - {series: 'groupshare_group_owned_cores{job="groupshare", group="a"}', values: 50x100}
      - {series: 'groupshare_group_owned_cores{job="groupshare", group="b"}', values: 50x100}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 8h, exp_samples: []}

  - name: each fault fires its alert
    interval: 5m
    input_series:
      - {series: 'up{job="groupshare"}', values: 0x300}
      - {series: 'groupshare_cycle_timestamp_seconds{job="groupshare"}', values: 0x300}
      - {series: 'groupshare_source_stale{job="groupshare", kind="schedd", name="ap1"}', values: 1x300}
      - {series: 'groupshare_unhealthy_nodes{job="groupshare", cause="disobedient"}', values: 2x300}
      - {series: 'groupshare_agents{job="groupshare", kind="access", state="silent"}', values: 1x300}
      - {series: 'groupshare_cordons{job="groupshare", state="waiting"}', values: 3x300}
      - {series: 'groupshare_removals_paused{job="groupshare", instance="another"}', values: 1x300}
      - {series: 'groupshare_backup_due_timestamp_seconds{job="groupshare"}', values: 3600x300}
      - {series: 'groupshare_config_held{job="groupshare"}', values: 1x300}
      - {series: 'groupshare_stale_cordons{job="groupshare"}', values: 1x300}
      - {series: 'groupshare_outbox_failing_notices{job="groupshare"}', values: 1x300}
      - {series: 'groupshare_stranded_cores{job="groupshare"}', values: 26x300}
      - {series: 'groupshare_group_owned_cores{job="groupshare", group="a"}', values: 100x300}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 25h
        exp_samples: [{labels: "{}", value: 12}]
