# Keeps the last record of each key, for as long as the key lives.
topics:
  - name: example.state
    partitions: 3
    others:
      cleanup.policy: compact
      # How long a reader has to see that a key was deleted.
      delete.retention.ms: 86400000 # 1 day

acls:
  - resource-type: topic
    mask: example.state
    principals: [User:example-app]
    operations: [producer, consumer]
