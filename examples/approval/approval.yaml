# A large order waits up to two days for a person; a small one goes straight through. Shows a branch, an approval with
# a timeout, and a merge where the ways meet.
# Needs the secret CHAT_HOOK, a URL to post to: levada run approval.yaml --input '{"id": 7, "amount": 1200}'
description: Have large orders approved, and announce the decision

input:
  type: object
  required: [id, amount]
  properties:
    id: {type: integer}
    amount: {type: number}

steps:
  is_large:
    type: conditional_branch
    from: trigger
    config: {condition: data.amount >= 1000}
  ask:
    type: human_approval
    from: is_large.true
    config:
      approval_message: "Accept order {{id}}, of {{amount}} EUR?"
      timeout_hours: 48
  accept:
    type: set
    after: is_large.false
    config:
      values: {decision: approved, by: the rule for small orders}
  verdict:
    type: merge
    from: [ask, accept]
    config: {strategy: first}
  notify:
    type: webhook_post
    config:
      url: secret:CHAT_HOOK
      body_template: {text: "Order {{ trigger.id }}: {{ verdict.decision }}"}
    retry: {attempts: 3, delay: 1m}

output: "{{ verdict.decision }}"

tests:
  - name: a small order needs nobody
    input: {id: 7, amount: 80}
    mock: {notify: {ok: true}}
    expect: {output: approved, steps: {ask: skipped, notify: succeeded}}

  - name: a rejection is announced
    input: {id: 8, amount: 1200}
    answers: {ask: rejected}
    mock: {notify: {ok: true}}
    expect:
      output: rejected
      calls:
        ask: {config: {approval_message: "Accept order 8, of 1200 EUR?"}}
        notify: {config: {body_template: {text: "Order 8: rejected"}}}

  - name: two days of silence time out
    input: {id: 9, amount: 1200}
    mock: {notify: {ok: true}}
    expect: {output: timed_out}

  - name: the announcement is tried three times
    input: {id: 7, amount: 80}
    fail: {notify: {code: upstream_error}}
    expect:
      error: {step: notify, code: upstream_error}
      calls: {notify: {times: 3}}
