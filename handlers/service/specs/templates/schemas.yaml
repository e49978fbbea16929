# The cluster needs a Schema Registry. An edit of a schema registers a new
# version, and the plan shows whether the registry finds it compatible.
topics:
  - name: example.orders
    partitions: 6

schemas:
  - subject: example.orders-value
    type: avro # or json, or protobuf
    compatibility: BACKWARD
    schema: |
      {
        "type": "record",
        "name": "Order",
        "namespace": "com.acme",
        "fields": [
          {"name": "id", "type": "string"},
          {"name": "note", "type": ["null", "string"], "default": null}
        ]
      }
