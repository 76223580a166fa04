# A shop posts each order, signed, and is told at once which queue it went to. Shows a signed webhook, an input schema
# for a request, a repeat that gets the first run, and a reply.
# Needs the secret SHOP_KEY, which the shop signs with: levada serve .
description: Sort a shop's orders into queues

triggers:
  - webhook:
      path: orders
      auth: {hmac: "secret:SHOP_KEY", header: X-Signature}
      dedupe_expression: trigger.body.id

input:
  type: object
  properties:
    body:
      type: object
      required: [id, amount]
      properties:
        id: {type: integer}
        amount: {type: number, minimum: 0}

steps:
  sorted_order:
    type: set
    from: "{{ trigger.body }}"
    config:
      values:
        id: "{{ data.id }}"
        queue: "{{ 'review' if data.amount >= 1000 else 'packing' }}"
  reply:
    type: respond_to_webhook
    from: sorted_order
    config: {status_code: 201}

output: "{{ sorted_order.queue }}"

tests:
  - name: a small order goes to packing
    input: {body: {id: 7, amount: 80}}
    expect: {output: packing, steps: {reply: succeeded}}

  - name: a large order is reviewed
    input: {body: {id: 8, amount: 1000}}
    expect: {output: review}
