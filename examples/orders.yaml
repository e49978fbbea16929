clusters: [dev, prod]

defaults:
  retention.ms: 604800000 # 7 days

topics:
  - name: orders.created
    clusters: [dev]
    partitions: 1
  - name: orders.created
    clusters: [prod]
    partitions: 12
    replication.factor: 3
    others:
      min.insync.replicas: 2
  - name: orders.legacy
    disabled: true # must not exist

acls:
  - resource-type: topic
    mask: orders.
    resource-pattern: PREFIXED
    principals: [User:order-service]
    operations: [producer]
    clusters: [prod]
