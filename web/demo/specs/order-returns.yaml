# Returned orders, which only production has so far.
clusters: [prod]

topics:
  - name: orders.returns
    partitions: 3
    replication.factor: 3
    others:
      min.insync.replicas: 2
      retention.ms: 2592000000 # 30 days

acls:
  - resource-type: topic
    mask: orders.returns
    principals: [User:warehouse]
    operations: [consumer]
