# Leaving a topic out never deletes it; that takes "disabled: true".
topics:
  - name: example.events
    partitions: 3
    others:
      retention.ms: 604800000 # 7 days

acls:
  - resource-type: topic
    mask: example.events
    principals: [User:example-app]
    operations: [producer]
