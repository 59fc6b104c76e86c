# Alertmanager: merge this route and this receiver into your alertmanager.yml.
# Make the token with: groupshare token create alertmanager --role monitor
route:
  receiver: default
  routes:
    # Keep this route first. It passes alerts on to your own routes; but the top receiver gets only
    # what no route matches, so end the list with a route that matches everything.
    - receiver: groupshare
      matchers:
        - severity =~ "critical|warning"
      continue: true
      group_by: [alertname]
      group_wait: 1s
      group_interval: 10s
      # Keep this well below recovery.sources.alertmanager.stale_after.
      repeat_interval: 1h
    - receiver: default

receivers:
  - name: default
  - name: groupshare
    webhook_configs:
      - url: https://groupshare.example.org:9680/api/v1/hooks/alertmanager
        send_resolved: true
        # Any other value cuts alerts off a message, and their nodes stay in.
        max_alerts: 0
        http_config:
          authorization:
            credentials_file: /etc/groupshare/monitor.token
