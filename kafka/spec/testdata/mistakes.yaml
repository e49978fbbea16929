# Eight mistakes, all to be reported in one run.
defaults:
  replication.factor: 1
topics:
  - name: orders
    partitons: 6
  - name: bad name!
  - name: refunds
    partitions: 0
    others:
      cleanup.policy:
acls:
  - resource-type: group
    mask: billing
    principals: [billing]
    operations: [write]
  - resource-type: cluster
    mask: prod
    principals: []
    operations: [describe]
