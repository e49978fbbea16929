# What the orders topics carry. The registry checks each new version before review.
schemas:
  - subject: orders.refund-reason
    compatibility: BACKWARD
    schema:
      type: enum
      name: RefundReason
      namespace: shop
      symbols: [DAMAGED, LATE, UNWANTED, OTHER]
      default: OTHER

  - subject: orders.refunded-value
    compatibility: FULL
    references:
      - {name: shop.Money, subject: orders.money, version: 1}
      - {name: shop.RefundReason, subject: orders.refund-reason}
    schema: |
      {
        "type": "record",
        "name": "OrderRefunded",
        "namespace": "shop",
        "fields": [
          {"name": "id", "type": "string"},
          {"name": "amount", "type": "shop.Money"},
          {"name": "reason", "type": "shop.RefundReason"}
        ]
      }
