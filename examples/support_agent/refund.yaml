# A tool of support.yaml: refunds an order.
# Needs the secret shop_token.
description: Refunds a part or all of an order.
input:
  type: object
  required: [order, amount]
  additionalProperties: false
  properties:
    order: {type: integer}
    amount: {type: number, exclusiveMinimum: 0, description: In euros}
steps:
  pay:
    type: http_fetch
    config:
      method: POST
      url: https://shop.example.com/orders/{{ trigger.order }}/refunds
      auth: {bearer: secret:shop_token}
      body: {amount: "{{ trigger.amount }}"}
output: "{{ pay }}"
tests:
  - name: an amount below zero is refused
    input: {order: 7, amount: -5}
    expect: {status: invalid}
