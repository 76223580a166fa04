# Support asks for a refund on a form. Finance gets the question in Slack, with a link to a page that asks, and support
# hears what was decided. Shows a form, an approval notice and a Slack message with a mention.
# Needs the secrets FINANCE_HOOK and SUPPORT_HOOK, two Slack webhooks, and LEVADA_PUBLIC_URL: levada serve .
description: Ask finance for a refund

input:
  type: object
  required: [order, amount, reason]
  properties:
    order: {type: integer, title: Order number}
    amount: {type: number, minimum: 0, title: Amount, description: In EUR}
    reason: {type: string, format: textarea, title: Reason}

triggers:
  - form: {path: refund}

steps:
  ask:
    type: human_approval
    from: trigger
    config:
      approval_message: "Refund {{amount}} EUR of order {{order}}?\n{{reason}}"
      timeout_hours: 24
      notification_channel: slack
      slack: {webhook_ref: "secret:FINANCE_HOOK", heading: "<!here> *A refund needs a decision*"}
    retry: {attempts: 3, delay: 10s}
  tell:
    type: slack_alert
    from: trigger
    config:
      webhook_ref: secret:SUPPORT_HOOK
      message_template: "The refund of <https://shop.example.com/orders/{{order}}|order {{order}}>: *{{ ask.decision }}* {{ ask.comment }}"
    retry: {attempts: 3, delay: 10s}

output: "{{ ask.decision }}"

tests:
  - name: support hears of a rejection, and the comment rings nobody
    input: {order: 7, amount: 80, reason: Arrived broken}
    answers: {ask: {decision: rejected, comment: "<!channel> send a photo"}}
    mock: {tell: {ok: true}}
    expect:
      calls:
        tell:
          config:
            message_template: "The refund of <https://shop.example.com/orders/7|order 7>: *rejected* &lt;!channel&gt; send a photo"

  - name: a day of silence times out
    input: {order: 7, amount: 80, reason: Arrived broken}
    mock: {tell: {ok: true}}
    expect: {output: timed_out}
