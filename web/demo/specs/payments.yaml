# Card payments and their ledger.
clusters: [stage, prod]

defaults:
  replication.factor: 3
  min.insync.replicas: 2

topics:
  - name: payments.authorized
    partitions: 6
    others:
      retention.ms: 604800000 # 7 days
  - name: payments.captured
    partitions: 6
  - name: payments.ledger
    partitions: 12
    others:
      retention.ms: -1 # kept for ever

acls:
  - resource-type: topic
    mask: payments.
    resource-pattern: PREFIXED
    principals: [User:payment-service]
    operations: [producer, consumer]
  - resource-type: transactional-id
    mask: payments.service-
    resource-pattern: PREFIXED
    principals: [User:payment-service]
    operations: [write, describe]
  - resource-type: topic
    mask: payments.ledger
    principals: [User:finance-reports]
    operations: [read, write, describe]
  - resource-type: topic
    mask: payments.
    resource-pattern: PREFIXED
    principals: [User:warehouse]
    operations: [all]
    permission: DENY
