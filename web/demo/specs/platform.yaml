# Shared topics, the access of the platform's own services, and quotas.
defaults:
  replication.factor: 3

topics:
  - name: platform.logs
    partitions: 12
    others:
      retention.ms: 259200000 # 3 days
  - name: platform.dead-letters
    partitions: 3
    others:
      retention.ms: 2592000000 # 30 days
  - name: platform.debug
    disabled: true # it held card numbers once

acls:
  - resource-type: cluster
    mask: kafka-cluster
    principals: [User:monitoring]
    operations: [describe, describeconfigs]
  - resource-type: group
    mask: "*"
    principals: [User:monitoring]
    operations: [describe]
  - resource-type: topic
    mask: platform.logs
    principals: [User:log-shipper]
    operations: [write]
    hosts: [192.0.2.10, 192.0.2.11]

quotas:
  - user: log-shipper
    producer-byte-rate: 20971520 # 20 MiB/s
  - user: finance-reports
    consumer-byte-rate: 5242880 # 5 MiB/s
    request-percentage: 50
  - user: finance-reports
    client-id: month-end
    consumer-byte-rate: 52428800 # 50 MiB/s
  - default-user: true
    clusters: [stage, prod]
    producer-byte-rate: 104857600 # 100 MiB/s
