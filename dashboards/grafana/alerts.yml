# Alert rules for Halite's /metrics, in Prometheus's format. See docs/monitoring.md.
# Give each server or cluster a job of its own, whose name starts with "halite".
groups:
  - name: halite
    rules:
      - alert: HaliteDown
        expr: up{job=~"halite.*"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."
          action: Read the server's log, and start it if it has stopped. If it runs, check the scraper's credentials and certificates.
      - alert: HaliteWritesStopped
        expr: halite_store_writes_stopped == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} refuses all writes, because its storage failed."
          action: Free disk space, or mend the disk or bucket that the log names. Writes resume by themselves.
      - alert: HaliteBackgroundErrors
        expr: increase(halite_store_background_errors_total[10m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Flushes or compactions keep failing on {{ $labels.instance }}."
          action: The log names each failure. Free disk space, or for a damaged file run "halite verify" and "halite repair".
      - alert: HaliteWritersStalled
        expr: rate(halite_store_stall_seconds_total[5m]) > 0.1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Writes to {{ $labels.instance }} come faster than it can flush them."
          action: Give the server faster storage or more --memory, or add a node.
      - alert: HaliteLogSyncsSlow
        expr: rate(halite_store_log_sync_seconds_total[5m]) / rate(halite_store_log_syncs_total[5m]) > 0.5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "A sync of the log takes {{ $value | humanizeDuration }} on {{ $labels.instance }}."
          action: Every write waits for this. Look for other load on the disk or, in a cluster, at the bucket's request times.
      - alert: HaliteSamplesRefused
        expr: sum by (job, door, reason) (rate(halite_ingest_refused_total[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Samples that come by {{ $labels.door }} keep being refused as {{ $labels.reason }}."
          action: These samples are not stored. Find their sender from the examples on the Cardinality page or in the log, and mend it.
      - alert: HaliteSeriesNearLimit
        expr: halite_tsdb_active_series / halite_tsdb_active_series_limit > 0.9
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of the active series that it allows."
          action: At the limit, new series are refused. Drop the label that the Cardinality page shows growing, or raise --memory or --max-active-series.
      - alert: HaliteConnectionsNearLimit
        expr: halite_connections / halite_connections_limit > 0.9
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of the connections that it allows."
          action: Look for a client that leaks connections, or raise --max-connections and the limit on open files.
      - alert: HaliteBusy
        expr: rate(halite_requests_busy_total[5m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps turning requests away for want of memory."
          action: Have senders use smaller batches or fewer connections, or raise --memory.
      - alert: HaliteRequestsFailing # 501 is the answer of an endpoint that Halite leaves out
        expr: |
          sum by (job, instance, route) (rate(halite_http_requests_total{code=~"5..", code!="501"}[5m]))
            / sum by (job, instance, route) (rate(halite_http_requests_total[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests to {{ $labels.route }} fail on {{ $labels.instance }}."
          action: Deal with any other alert first. Otherwise repeat such a request, since its answer names the cause.

  # A single server has none of these metrics, so the group stays silent there.
  - name: halite-cluster
    rules:
      - alert: HaliteLeaseLost
        expr: halite_cluster_lease_held == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has no lease, and so does not serve."
          action: Check that etcd has a quorum and that the node reaches it. The node then joins again by itself.
      - alert: HaliteNoMaster
        expr: sum by (job) (halite_cluster_master) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The cluster {{ $labels.job }} has no master, so a dead node would not be recovered."
          action: Check that etcd has a quorum, and that every node is scraped.
      - alert: HaliteRegionsUnowned
        expr: max by (job) (halite_cluster_unowned_regions) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} regions of {{ $labels.job }} have no owner, so their rows cannot be read or written."
          action: Find the master with "halite cluster status", and read its log. It needs etcd and the bucket to assign them.
      - alert: HaliteNodeRejoining
        expr: increase(halite_cluster_runs_total[30m]) > 2
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps losing its lease and joining again."
          action: Look for a slow etcd, a lossy network, or a machine that swaps or is short of CPU.
      - alert: HaliteCallsFailing
        expr: rate(halite_cluster_calls_failed_total[5m]) / rate(halite_cluster_calls_total[5m]) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls from {{ $labels.instance }} to other nodes fail."
          action: Check that the node reaches every address that "halite cluster status" lists.
      - alert: HaliteBucketFailing
        expr: |
          sum by (job, instance) (rate(halite_s3_failures_total[5m]))
            / sum by (job, instance) (rate(halite_s3_requests_total[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests from {{ $labels.instance }} to the bucket fail."
          action: Check the object store's health and rate limits, and that the node's credentials have not expired.
