# A payment provider posts each payment, signed as Stripe signs, and is answered at once. Up to 1,000 EUR the order is
# released; above that, finance is asked in Slack first. An event that is delivered twice is handled once.
# Needs the signing key in the secret PAYMENT_KEY, a Slack webhook in FINANCE_HOOK, your shop's address in SHOP_URL and
# its token in SHOP_TOKEN, and LEVADA_PUBLIC_URL for the link in the question: levada serve .
description: Release paid orders, with an approval for large ones

triggers:
  - webhook:
      path: payments
      auth: {hmac: "secret:PAYMENT_KEY", scheme: stripe}
      dedupe_expression: trigger.body.id

input:
  type: object
  required: [body]
  properties:
    body:
      type: object
      required: [id, order, cents]
      properties:
        id: {type: string}
        order: {type: integer}
        cents: {type: integer, minimum: 0}

steps:
  reply:
    type: respond_to_webhook
    config: {body: {received: true}}
  is_large:
    type: conditional_branch
    from: "{{ trigger.body }}"
    config: {condition: data.cents > 100000}
  ask:
    type: human_approval
    from: is_large.true
    config:
      approval_message: "Release order {{ order }}, paid with {{ f'{cents / 100:,.2f}' }} EUR?"
      timeout_hours: 48
      notification_channel: slack
      slack: {webhook_ref: "secret:FINANCE_HOOK"}
    retry: {attempts: 5, delay: 10s}
  cleared:
    type: merge
    from: [is_large.false, ask.approved]
    config: {strategy: first}
  release:
    type: webhook_post
    from: cleared
    config:
      url: "{{ secret('SHOP_URL') }}/orders/{{ data.order }}/release"
      auth: {bearer: secret:SHOP_TOKEN}
      body_template: {payment: "{{ data.id }}"}
    retry: {attempts: 5, delay: 10s}

output: "{{ 'released' if exists(release) else default(ask.decision, 'held') }}"

tests:
  - name: a payment at the limit needs nobody
    input: {body: {id: evt_1, order: 7, cents: 100000}}
    mock: {release: {ok: true}}
    expect: {output: released, steps: {reply: succeeded, ask: skipped}}

  - name: a larger one is released once it is approved
    input: {body: {id: evt_2, order: 8, cents: 100001}}
    answers: {ask: approved}
    mock: {release: {ok: true}}
    expect:
      output: released
      calls: {ask: {config: {approval_message: "Release order 8, paid with 1,000.01 EUR?"}}}

  - name: a rejected one is held
    input: {body: {id: evt_3, order: 9, cents: 250000}}
    answers: {ask: rejected}
    expect: {output: rejected, steps: {release: skipped}}

  - name: so is one that nobody answers for two days
    input: {body: {id: evt_4, order: 10, cents: 250000}}
    expect: {output: timed_out, steps: {release: skipped}}
