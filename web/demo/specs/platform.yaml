# Shared topics, and the access of the platform's own services.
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
