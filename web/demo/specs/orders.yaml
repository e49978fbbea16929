# The order service and those who follow it.
defaults:
  replication.factor: 3
  min.insync.replicas: 2

topics:
  - name: orders.created
    partitions: 6
    others:
      retention.ms: 604800000 # 7 days
  - name: orders.shipped
    partitions: 6
  - name: orders.state
    partitions: 6
    others:
      cleanup.policy: compact
  - name: orders.load-test
    clusters: [dev]
    partitions: 24

acls:
  - resource-type: topic
    mask: orders.
    resource-pattern: PREFIXED
    principals: [User:order-service]
    operations: [producer, consumer]
  - resource-type: topic
    mask: orders.created
    principals: [User:warehouse]
    operations: [consumer]
  - resource-type: group
    mask: orders.warehouse
    principals: [User:warehouse]
    operations: [consumer]
