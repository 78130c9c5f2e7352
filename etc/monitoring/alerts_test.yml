# promtool test rules alerts_test.yml. In each case one node is ill, and n0 is healthy.
rule_files: [alerts.yml]
tests:
  - name: a node's error fires after five minutes, and a warning never
    interval: 1m
    input_series:
      - {series: 'fabric_check_node_findings{instance="n1",finding="port.down",level="error"}', values: 1x20}
      - {series: 'fabric_check_node_findings{instance="n0",finding="topology.pcie",level="warning"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 3m, alertname: FabricNodeFault}
      - eval_time: 10m
        alertname: FabricNodeFault
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, finding: port.down, level: error}
            exp_annotations: {summary: n1 has port.down; run fabric-check node there}

  - name: old counts, one lost link and discards are no fault
    interval: 1m
    input_series:
      - {series: 'fabric_check_port_errors_total{instance="n0",port="a:1",counter="link_downed"}', values: 7x30 8x30}
      - {series: 'fabric_check_port_errors_total{instance="n0",port="a:1",counter="symbol_error"}', values: 9000x60}
      - {series: 'fabric_check_port_errors_total{instance="n0",port="a:1",counter="port_xmit_discards"}', values: 0+50x60}
      - {series: 'fabric_check_port_errors_total{instance="n1",port="a:1",counter="link_downed"}', values: 0x20 1x20 2x20}
      - {series: 'fabric_check_port_errors_total{instance="n1",port="a:1",counter="symbol_error"}', values: 0+5x60}
    alert_rule_test:
      - eval_time: 60m
        alertname: FabricPortFlapping
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, port: "a:1", counter: link_downed}
            exp_annotations: {summary: "a:1 of n1 lost its link repeatedly within an hour"}
      - eval_time: 60m
        alertname: FabricPortErrors
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, port: "a:1", counter: symbol_error}
            exp_annotations: {summary: "symbol_error rises on a:1 of n1; check the cable"}

  - name: a file that is no longer written, and a failure of the plugin
    interval: 1m
    input_series:
      - {series: 'fabric_check_node_timestamp_seconds{instance="n0"}', values: 0+60x40}
      - {series: 'fabric_check_node_timestamp_seconds{instance="n1"}', values: 0x40}
      - {series: 'fabric_check_failures_total{instance="n0",kind="log"}', values: 3x40}
      - {series: 'fabric_check_failures_total{instance="n1",kind="log"}', values: 0x30 1x10}
    alert_rule_test:
      - eval_time: 40m
        alertname: FabricPortMetricsStale
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1}
            exp_annotations: {summary: fabric-check node --prometheus has not run on n1 for 30 minutes}
      - eval_time: 40m
        alertname: FabricCheckFailing
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, kind: log}
            exp_annotations: {summary: The plugin failed on n1 (log); see slurmd's log}

  - name: a healthy hour, and then one of stops and slow checks
    interval: 1m
    input_series:
      - {series: 'fabric_check_steps_total{instance="n1",outcome="ok"}', values: 0+10x120}
      - {series: 'fabric_check_steps_total{instance="n1",outcome="stopped"}', values: 0+1x60 70+10x60}
      - {series: 'fabric_check_duration_seconds_bucket{instance="n1",le="1"}', values: 0+10x60 600x60}
      - {series: 'fabric_check_duration_seconds_bucket{instance="n1",le="20"}', values: 0+10x120}
      - {series: 'fabric_check_duration_seconds_bucket{instance="n1",le="+Inf"}', values: 0+10x120}
    alert_rule_test:
      - {eval_time: 55m, alertname: FabricCheckStopsManySteps}
      - {eval_time: 55m, alertname: FabricCheckSlow}
      - eval_time: 110m
        alertname: FabricCheckStopsManySteps
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: Over a fifth of the steps are stopped; run fabric-check report --since 1h}
      - eval_time: 110m
        alertname: FabricCheckSlow
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: A tenth of the checks take over 5 seconds; a node may not be answering}
