# promtool test rules prometheus-alerts.test.yaml
# Each case has a stream or a cluster that must fire, beside some that must not. Samples are a minute apart.
rule_files: [prometheus-alerts.yaml]
tests:
  - name: the console goes away after 10 minutes
    interval: 1m
    input_series:
      - {series: 'kastellan_workers{state="online"}', values: 1x10 stale}
    alert_rule_test:
      - {alertname: KastellanConsoleMissing, eval_time: 14m}
      - alertname: KastellanConsoleMissing
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No console is scraped, so no alert on a stream can fire."}

  - name: states that last, and states that pass
    interval: 1m
    input_series:
      - {series: 'kastellan_stream_state{stream="bad", state="halted"}', values: 1x20}
      - {series: 'kastellan_stream_state{stream="brief", state="halted"}', values: 0 1 1 0x20}
      - {series: 'kastellan_stream_state{stream="slow", state="starting"}', values: 1x5 0x15}
      - {series: 'kastellan_stream_state{stream="slow", state="waiting"}', values: 0x5 1x15}
      - {series: 'kastellan_stream_state{stream="fine", state="starting"}', values: 1 0x20}
      - {series: 'kastellan_stream_state{stream="fine", state="running"}', values: 0 1x20}
    alert_rule_test:
      - alertname: KastellanStreamHalted
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, stream: bad}
            exp_annotations: {summary: Part of stream bad is halted. Its page says why.}
      - {alertname: KastellanStreamWaiting, eval_time: 9m}
      - alertname: KastellanStreamWaiting
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, stream: slow}
            exp_annotations: {summary: Stream slow has waited for 10 minutes. Its page says for what.}

  - name: lag counts unless people have asked for it
    interval: 1m
    input_series:
      - {series: 'kastellan_stream_lag_seconds{stream="slow"}', values: 600x20}
      - {series: 'kastellan_stream_state{stream="slow", state="paused"}', values: 0x20}
      - {series: 'kastellan_stream_lag_seconds{stream="fine"}', values: 2x20}
      - {series: 'kastellan_stream_lag_seconds{stream="resting"}', values: 600x20}
      - {series: 'kastellan_stream_state{stream="resting", state="paused"}', values: 1x20}
      - {series: 'kastellan_stream_state{stream="resting", state="stopped"}', values: 0x20}
    alert_rule_test:
      - alertname: KastellanStreamLagging
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, stream: slow}
            exp_annotations: {summary: Stream slow is 10m 0s behind.}

  - name: errors that go on, one burst, and a restart
    interval: 1m
    input_series:
      - {series: 'kastellan_stream_errors_total{stream="bad"}', values: 0+1x30}
      - {series: 'kastellan_stream_errors_total{stream="burst"}', values: 0x15 500x15}
      - {series: 'kastellan_stream_errors_total{stream="restarted"}', values: 9x15 0x15}
    alert_rule_test:
      - alertname: KastellanStreamKeepsFailing
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, stream: bad}
            exp_annotations: {summary: Stream bad has had errors for 15 minutes.}

  - name: a pause that is forgotten
    interval: 1m
    input_series:
      - {series: 'kastellan_stream_partitions{stream="forgotten", state="paused"}', values: 19x400}
      - {series: 'kastellan_stream_partitions{stream="resumed", state="paused"}', values: 19x300 0x100}
      - {series: 'kastellan_stream_partitions{stream="resumed", state="copying"}', values: 1x300 20x100}
    alert_rule_test:
      - alertname: KastellanStreamLeftPaused
        eval_time: 370m
        exp_alerts:
          - exp_labels: {severity: warning, stream: forgotten}
            exp_annotations: {summary: Stream forgotten has had paused partitions for 6 hours. Retention may remove what they haven't copied.}

  - name: three consoles, one with streams and no worker
    interval: 1m
    input_series:
      - {series: 'kastellan_workers{instance="a", state="online"}', values: 0x20}
      - {series: 'kastellan_workers{instance="a", state="silent"}', values: 2x20}
      - {series: 'kastellan_stream_state{instance="a", stream="one", state="stopped"}', values: 0x20}
      - {series: 'kastellan_stream_state{instance="a", stream="two", state="stopped"}', values: 0x20}
      - {series: 'kastellan_workers{instance="idle", state="online"}', values: 0x20}
      - {series: 'kastellan_stream_state{instance="idle", stream="one", state="stopped"}', values: 1x20}
      - {series: 'kastellan_workers{instance="fine", state="online"}', values: 3x20}
      - {series: 'kastellan_workers{instance="fine", state="silent"}', values: 0x8 1 1 0x10}
      - {series: 'kastellan_workers{instance="fine", state="gone"}', values: 4x20}
      - {series: 'kastellan_stream_state{instance="fine", stream="one", state="stopped"}', values: 0x20}
    alert_rule_test:
      - alertname: KastellanNoWorker
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "There are streams to run, and the console hears from no worker."}
      - alertname: KastellanWorkerSilent
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "The console doesn't hear from 2 of its workers, which may still be mirroring."}

  - name: workers that don't follow
    interval: 1m
    input_series:
      - {series: 'kastellan_stream_pending_workers{stream="bad"}', values: 1x20}
      - {series: 'kastellan_stream_pending_workers{stream="fine"}', values: 0x11 3 0x8}
      - {series: 'kastellan_stream_troubled_workers{stream="bad"}', values: 1x20}
      - {series: 'kastellan_stream_troubled_workers{stream="fine"}', values: 0x11 3 0x8}
      - {series: 'kastellan_worker_console_up{instance="bad"}', values: 0x20}
      - {series: 'kastellan_worker_console_up{instance="fine"}', values: 1x10 0 0 1x8}
    alert_rule_test:
      - alertname: KastellanWorkerCutOff
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: Worker bad gets no orders from the console. Its log says why.}
      - alertname: KastellanOrderPending
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, stream: bad}
            exp_annotations: {summary: A worker hasn't acknowledged the last order or edit of stream bad.}
      - alertname: KastellanWorkerInTrouble
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, stream: bad}
            exp_annotations: {summary: A worker can't do its part of stream bad. The Workers page says why.}

  - name: carried groups, and those of a stream that was cut over
    interval: 1m
    input_series:
      - {series: 'kastellan_stream_state{stream="dr", state="stopped"}', values: 0x40}
      - {series: 'kastellan_stream_group_failing{stream="dr", group="denied"}', values: 1x40}
      - {series: 'kastellan_stream_group_checked_timestamp_seconds{stream="dr", group="denied"}', values: 0x40}
      - {series: 'kastellan_stream_group_failing{stream="dr", group="stale"}', values: 0x40}
      - {series: 'kastellan_stream_group_checked_timestamp_seconds{stream="dr", group="stale"}', values: 0x40}
      - {series: 'kastellan_stream_group_failing{stream="dr", group="fine"}', values: 0x40}
      - {series: 'kastellan_stream_group_checked_timestamp_seconds{stream="dr", group="fine"}', values: 0+60x40}
      - {series: 'kastellan_stream_group_uncopied_records{stream="dr", group="fine"}', values: 100-10x10 0x30}
      - {series: 'kastellan_stream_group_members{stream="dr", group="fine", side="source"}', values: 3x40}
      - {series: 'kastellan_stream_group_members{stream="dr", group="fine", side="destination"}', values: 0x40}
      - {series: 'kastellan_stream_group_uncopied_records{stream="dr", group="late"}', values: 100x40}
      - {series: 'kastellan_stream_group_members{stream="dr", group="split", side="source"}', values: 2x40}
      - {series: 'kastellan_stream_group_members{stream="dr", group="split", side="destination"}', values: 1x40}
      - {series: 'kastellan_stream_state{stream="over", state="stopped"}', values: 1x40}
      - {series: 'kastellan_stream_group_checked_timestamp_seconds{stream="over", group="g"}', values: 0x40}
      - {series: 'kastellan_stream_group_uncopied_records{stream="over", group="g"}', values: 100x40}
      - {series: 'kastellan_stream_group_members{stream="over", group="g", side="source"}', values: 1x40}
      - {series: 'kastellan_stream_group_members{stream="over", group="g", side="destination"}', values: 1x40}
    alert_rule_test:
      - alertname: KastellanGroupNotCarried
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, stream: dr, group: denied}
            exp_annotations: {summary: "Stream dr doesn't carry the offsets of group denied, which would repeat records after a failover."}
          - exp_labels: {severity: warning, stream: dr, group: stale}
            exp_annotations: {summary: "Stream dr doesn't carry the offsets of group stale, which would repeat records after a failover."}
      - alertname: KastellanGroupWouldMissRecords
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, stream: dr, group: late}
            exp_annotations: {summary: "Group late has yet to read records that the copy of stream dr lacks, which a failover would skip."}
      - alertname: KastellanGroupOnBothSides
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, stream: dr, group: split}
            exp_annotations: {summary: "Group split has members on both clusters of stream dr, so it may process records twice."}

  - name: drift that stays, drift that is put back, and clusters that can't be checked
    interval: 1m
    input_series:
      - {series: 'kastellan_drift_items{cluster="prod"}', values: 1x30 3x40}
      - {series: 'kastellan_drift_items{cluster="mended"}', values: 2x30 0x40}
      - {series: 'kastellan_drift_check_failed{cluster="prod"}', values: 0x70}
      - {series: 'kastellan_drift_check_incomplete{cluster="prod"}', values: 0x70}
      - {series: 'kastellan_drift_check_failed{cluster="down"}', values: 1x70}
      - {series: 'kastellan_drift_check_failed{cluster="denied"}', values: 0x70}
      - {series: 'kastellan_drift_check_incomplete{cluster="denied"}', values: 1x70}
    alert_rule_test:
      - {alertname: KastellanDrift, eval_time: 55m}
      - alertname: KastellanDrift
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod}
            exp_annotations: {summary: Cluster prod has differed from its specs for an hour. Its Drift page says where.}
      - alertname: KastellanDriftUnknown
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: down}
            exp_annotations: {summary: "The console can't read all of cluster down, so drift there may go unnoticed."}
          - exp_labels: {severity: warning, cluster: denied}
            exp_annotations: {summary: "The console can't read all of cluster denied, so drift there may go unnoticed."}
