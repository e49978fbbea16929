# A consumer needs both: the topic, and its group.
topics:
  - name: example.orders.dead-letters
    partitions: 1
    others:
      retention.ms: 2592000000 # 30 days

acls:
  - resource-type: topic
    mask: example.orders
    principals: [User:example-worker]
    operations: [consumer]
  - resource-type: group
    mask: example.worker
    principals: [User:example-worker]
    operations: [consumer]
  - resource-type: topic
    mask: example.orders.dead-letters
    principals: [User:example-worker]
    operations: [write, describe]
