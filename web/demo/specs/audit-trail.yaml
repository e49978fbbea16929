# This topic began as a trial, with one replica.
topics:
  - name: platform.audit-trail
    partitions: 8
    replication.factor: 3
    others:
      min.insync.replicas: 2
