schemas:
  - subject: orders-value
    compatibility: backward_transitive
    references:
      - {name: shop.Money, subject: money}
    schema: |
      {
        "type": "record",
        "name": "Order",
        "fields": [{"name": "total", "type": "shop.Money"}]
      }
  # Written as YAML.
  - subject: money
    schema:
      type: record
      name: shop.Money
      doc: "a < b: no"
      fields:
        - {name: cents, type: long, default: 9223372036854775807}
        - {name: source, type: ["null", string], default: null}
  - subject: cards-value
    Type: PROTOBUF
    clusters: [prod]
    schema: |
      syntax = "proto3";

      // Only what a receipt shows. # Not a comment of the spec.
      message Card { string last4 = 1; }
  - subject: views-value
    type: json
    compatibility: None
    schema: {type: object, properties: {source: {const: prod}, rate: {maximum: 1.10}}, additionalProperties: false}
  - subject: old-value
    disabled: true
