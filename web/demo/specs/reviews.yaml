# What customers write about products.
topics:
  - name: reviews.submitted
    partitions: 6
    replication.factor: 1
    others:
      retention.ms: 31536000000 # a year

acls:
  - resource-type: topic
    mask: reviews.submitted
    principals: ["User:*"]
    operations: [consumer]
