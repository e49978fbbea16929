# Every key of every mapping.
clusters: [prod, dr]
defaults: {replication.factor: 3, retention.ms: 5, min.insync.replicas: 2}
expectations: {principals: ["User:a"]}
topics:
  - name: a
    partitions: 3
    replication.factor: 2
    disabled: false
    recreate: true
    clusters: [prod]
    others: {cleanup.policy: [compact], compression.type: lz4, preallocate: true, min.cleanable.dirty.ratio: 0.5, segment.bytes: 2000000, vendor.own.setting: x}
acls:
  - {resource-type: topic, mask: a, resource-pattern: PREFIXED, principals: ["User:a"], operations: [read], hosts: [192.0.2.1], permission: DENY, disabled: false, clusters: [prod]}
  - {resource-type: cluster, mask: kafka-cluster, principals: ["User:a"], operations: [describe]}
  - {resource-type: group, mask: a, principals: ["User:a"], operations: [write], disabled: true}
quotas:
  - {user: a, client-id: b, producer-byte-rate: 1, consumer-byte-rate: 2, request-percentage: 0.5, controller-mutation-rate: 1.5, disabled: false, clusters: [prod]}
  - {default-user: true, default-client-id: true, producer-byte-rate: 1}
  - {ip: 192.0.2.1, connection-creation-rate: 5}
  - {default-ip: true, disabled: true}
schemas:
  - subject: a-value
    type: avro
    compatibility: FULL
    references: [{name: shop.Money, subject: money, version: 1}]
    schema: '"shop.Money"'
    disabled: false
    clusters: [prod]
streams:
  - {name: a, source: prod, topics: [a], rename: b, partitioning: identity, start: latest, max-bytes-per-second: 9, max-workers: 2, group-id: g, groups: [h], labels: {owner: x}, disabled: false, clusters: [dr]}
  - {name: b, source: prod, pattern: 'b.*', prefix: prod., clusters: [dr]}
  - {name: c, disabled: true}
