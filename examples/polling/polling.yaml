# Every five minutes, ask an API for the tickets that are new, over all its pages. The state moves on only when a run
# succeeds, so a failed run loses nothing.
# Needs an API of your own in place of api.example.com, and the secrets DESK_TOKEN and CHAT_HOOK: levada serve .
name: polling
description: Announce new support tickets

triggers:
  - schedule: {every: 5m}

state:
  last_id:
    initial: 0
    next: "{{ max([ticket.id for ticket in tickets]) }}"

steps:
  tickets:
    type: http_fetch
    config:
      url: https://api.example.com/tickets
      query: {after: "{{ state.last_id }}"}
      auth: {bearer: secret:DESK_TOKEN}
      pagination: {items: response.body.tickets, next: response.body.next}
    retry: {attempts: 5, delay: 10s}
  count:
    type: log
    config: {message: "{{ len(tickets) }} new tickets"}
  newest_first:
    type: sort
    from: tickets
    when: len(tickets) > 0
    config: {by: [-id]}
  newest:
    type: limit
    from: newest_first
    config: {count: 2}
  announce:
    type: webhook_post
    config:
      url: secret:CHAT_HOOK
      body_template:
        text: '{{ len(tickets) }} new, lately: {{ ", ".join([ticket.title for ticket in newest]) }}'

output: "{{ len(tickets) }}"

tests:
  - name: it asks from where it left off, and moves on
    state: {last_id: 40}
    mock:
      tickets:
        - {id: 41, title: Lost password}
        - {id: 42, title: Wrong invoice}
        - {id: 43, title: Late parcel}
      announce: {ok: true}
    expect:
      output: 3
      state: {last_id: 43}
      calls:
        tickets: {config: {query: {after: 40}}}
        announce: {config: {body_template: {text: "3 new, lately: Late parcel, Wrong invoice"}}}

  - name: with nothing new, nothing is said
    state: {last_id: 40}
    mock: {tickets: []}
    expect: {output: 0, state: {last_id: 40}, steps: {announce: skipped}}

  - name: tickets that were not announced will come again
    state: {last_id: 40}
    mock: {tickets: [{id: 41, title: Lost password}]}
    fail: {announce: {code: upstream_error}}
    expect: {error: {step: announce}, state: {last_id: 40}}
