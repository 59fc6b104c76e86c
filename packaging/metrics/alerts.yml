# Prometheus alert rules for groupshare. They expect the scrape job to be named groupshare.
#
# Keep these alerts away from the receiver that posts to groupshare's own hook: they name no node.
groups:
  - name: groupshare
    rules:
      - alert: GroupshareDown
        expr: up{job="groupshare"} == 0 or absent(up{job="groupshare"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: groupshare does not answer
          description: Jobs still run, and nodes keep their last directives, but none is recalled or taken out.

      - alert: GroupshareNotCycling
        expr: groupshare_cycle_failed == 1 or time() - groupshare_cycle_timestamp_seconds > 600
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: groupshare's cycle fails or has stopped
          description: Nodes keep their last directives. The server's log says why.

      - alert: GroupshareBackupOverdue
        expr: time() > groupshare_backup_due_timestamp_seconds
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: groupshare's backup is overdue
          description: The disk may be full, or the store damaged. `groupshare status` shows the error.

      - alert: GroupshareNeedsConfirmation
        expr: groupshare_store_in_doubt == 1 or groupshare_config_held == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: groupshare's store or config waits for an admin's word
          description: "`groupshare status` says what would change, and how to confirm it."

      - alert: GroupshareSourceStale
        expr: groupshare_source_stale == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "groupshare cannot read the {{ $labels.kind }} {{ $labels.name }}"
          description: The plan uses its last answer. `groupshare status` shows the error.

      - alert: GroupshareNodesDisobey
        expr: groupshare_unhealthy_nodes{cause="disobedient"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} nodes do not follow their directives"
          description: Their agents may be down. `groupshare doctor` names them.

      - alert: GroupshareAccessPointSilent
        expr: groupshare_agents{kind="access", state="silent"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The agents of {{ $value }} access points are silent"
          description: Changes of membership do not reach them, and their runs do not reach the ledger.

      - alert: GroupshareRemovalsWaiting
        expr: groupshare_cordons{state="waiting"} > 0 unless on (job, instance) groupshare_removals_paused == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} removals of nodes wait at the cap"
          description: Either many nodes are failing, or a monitor is. Confirm the removals, or mend the monitor.

      - alert: GroupshareRemovalsPaused
        expr: groupshare_removals_paused == 1
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: Automatic removals have been paused for a day
          description: Failing nodes stay in the pool until an admin resumes them.

      - alert: GroupshareCordonsNeedAdmin
        expr: groupshare_cordons{state="locked"} > 0 or groupshare_stale_cordons > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} cordons are locked, or their monitor is silent"
          description: Their nodes may stay out until an admin looks.

      - alert: GroupshareNoticesUndelivered
        expr: groupshare_outbox_failing_notices > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: groupshare cannot deliver its notices
          description: Owners do not hear of proposals. The notices are kept and retried.

      - alert: GroupshareCoresStranded
        expr: groupshare_stranded_cores > 0.25 * sum without (group) (groupshare_group_owned_cores)
        for: 6h
        labels: {severity: info}
        annotations:
          summary: Over a quarter of the pool idles while jobs wait
          description: Look for proposals that nobody has decided, and for jobs with no limit, which cannot borrow.
