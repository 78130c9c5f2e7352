# Prometheus alert rules for MetricsFile and `fabric-check node --prometheus`. See monitoring.md.
groups:
  - name: fabric-check
    rules:
      - alert: FabricNodeFault
        expr: fabric_check_node_findings{level="error"} > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} has {{ $labels.finding }}; run fabric-check node there"

      - alert: FabricPortFlapping
        expr: increase(fabric_check_port_errors_total{counter="link_downed"}[1h]) > 1.5
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.port }} of {{ $labels.instance }} lost its link repeatedly within an hour"

      # Discards are left out, since congestion causes them too.
      - alert: FabricPortErrors
        expr: >
          increase(fabric_check_port_errors_total{counter=~"symbol_error|port_rcv_errors|link_error_recovery|local_link_integrity_errors"}[1h]) > 100
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.counter }} rises on {{ $labels.port }} of {{ $labels.instance }}; check the cable"

      - alert: FabricPortMetricsStale
        expr: time() - fabric_check_node_timestamp_seconds > 1800
        labels:
          severity: warning
        annotations:
          summary: "fabric-check node --prometheus has not run on {{ $labels.instance }} for 30 minutes"

      - alert: FabricCheckFailing
        expr: increase(fabric_check_failures_total[30m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "The plugin failed on {{ $labels.instance }} ({{ $labels.kind }}); see slurmd's log"

      - alert: FabricCheckStopsManySteps
        expr: >
          sum(increase(fabric_check_steps_total{outcome="stopped"}[30m])) > 10
          and sum(rate(fabric_check_steps_total{outcome="stopped"}[30m])) > 0.2 * sum(rate(fabric_check_steps_total[30m]))
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "Over a fifth of the steps are stopped; run fabric-check report --since 1h"

      - alert: FabricCheckSlow
        expr: histogram_quantile(0.9, sum by (le) (rate(fabric_check_duration_seconds_bucket[30m]))) > 5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "A tenth of the checks take over 5 seconds; a node may not be answering"
