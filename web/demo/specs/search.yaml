# The search index and what feeds it. Each revision goes through the clusters in this order.
clusters: [dev, stage, prod]

topics:
  - name: search.documents
    partitions: 3
    others:
      cleanup.policy: compact

acls:
  - resource-type: topic
    mask: search.
    resource-pattern: PREFIXED
    principals: [User:search-indexer]
    operations: [read]
