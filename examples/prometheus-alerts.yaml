# Alerts on the series of the console and its workers; docs/reference/metrics.md says what each series means.
# List this file under rule_files in prometheus.yml. After an edit, run:
#   promtool test rules prometheus-alerts.test.yaml
groups:
  - name: kastellan-streams
    rules:
      # With several consoles, repeat this rule for each, with its job as a label.
      - alert: KastellanConsoleMissing
        expr: absent(kastellan_workers)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No console is scraped, so no alert on a stream can fire.

      - alert: KastellanStreamHalted
        expr: sum without (state) (kastellan_stream_state{state="halted"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Part of stream {{ $labels.stream }} is halted. Its page says why.

      - alert: KastellanStreamWaiting
        expr: sum without (state) (kastellan_stream_state{state=~"waiting|starting"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Stream {{ $labels.stream }} has waited for 10 minutes. Its page says for what.

      - alert: KastellanStreamLagging
        expr: kastellan_stream_lag_seconds > 300 unless ignoring (state) kastellan_stream_state{state=~"paused|stopped"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Stream {{ $labels.stream }} is {{ $value | humanizeDuration }} behind.

      - alert: KastellanStreamKeepsFailing
        expr: increase(kastellan_stream_errors_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Stream {{ $labels.stream }} has had errors for 15 minutes.

      # Keep this well under the source's retention.ms.
      - alert: KastellanStreamLeftPaused
        expr: sum without (state) (kastellan_stream_partitions{state="paused"}) > 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: Stream {{ $labels.stream }} has had paused partitions for 6 hours. Retention may remove what they haven't copied.

  - name: kastellan-drift
    rules:
      # An hour leaves time to put back or adopt what was changed by hand during an incident.
      - alert: KastellanDrift
        expr: kastellan_drift_items > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Cluster {{ $labels.cluster }} has differed from its specs for an hour. Its Drift page says where.

      - alert: KastellanDriftUnknown
        expr: kastellan_drift_check_failed == 1 or kastellan_drift_check_incomplete == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The console can't read all of cluster {{ $labels.cluster }}, so drift there may go unnoticed.

  - name: kastellan-workers
    rules:
      - alert: KastellanNoWorker
        expr: >-
          sum without (state) (kastellan_workers{state="online"}) == 0
          and ignoring (stream, state) kastellan_stream_state{state="stopped"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: There are streams to run, and the console hears from no worker.

      - alert: KastellanWorkerSilent
        expr: sum without (state) (kastellan_workers{state="silent"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The console doesn't hear from {{ $value }} of its workers, which may still be mirroring.

      - alert: KastellanWorkerCutOff
        expr: kastellan_worker_console_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Worker {{ $labels.instance }} gets no orders from the console. Its log says why.

      - alert: KastellanWorkerInTrouble
        expr: kastellan_stream_troubled_workers > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A worker can't do its part of stream {{ $labels.stream }}. The Workers page says why.

      - alert: KastellanOrderPending
        expr: kastellan_stream_pending_workers > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A worker hasn't acknowledged the last order or edit of stream {{ $labels.stream }}.

  - name: kastellan-failover
    rules:
      - alert: KastellanGroupNotCarried
        expr: >-
          (kastellan_stream_group_failing == 1 or time() - kastellan_stream_group_checked_timestamp_seconds > 120)
          unless ignoring (group, state) kastellan_stream_state{state="stopped"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Stream {{ $labels.stream }} doesn't carry the offsets of group {{ $labels.group }}, which would repeat records after a failover.

      - alert: KastellanGroupWouldMissRecords
        expr: >-
          kastellan_stream_group_uncopied_records > 0
          unless ignoring (group, state) kastellan_stream_state{state="stopped"} == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Group {{ $labels.group }} has yet to read records that the copy of stream {{ $labels.stream }} lacks, which a failover would skip.

      - alert: KastellanGroupOnBothSides
        expr: >-
          min without (side) (kastellan_stream_group_members) > 0
          unless ignoring (group, state) kastellan_stream_state{state="stopped"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Group {{ $labels.group }} has members on both clusters of stream {{ $labels.stream }}, so it may process records twice.
