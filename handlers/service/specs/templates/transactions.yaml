# A service that reads one topic and writes another, in transactions.
topics:
  - name: example.input
    partitions: 6
  - name: example.output
    partitions: 6

acls:
  - resource-type: topic
    mask: example.input
    principals: [User:example-processor]
    operations: [consumer]
  - resource-type: group
    mask: example.processor
    principals: [User:example-processor]
    operations: [consumer]
  - resource-type: topic
    mask: example.output
    principals: [User:example-processor]
    operations: [write, describe]
  # Each instance has a transactional.id of its own, which starts with this.
  - resource-type: transactional-id
    mask: example.processor-
    resource-pattern: PREFIXED
    principals: [User:example-processor]
    operations: [write, describe]
