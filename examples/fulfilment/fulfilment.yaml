# Route an order by its kind. Shows an early reply, a switch, a child flow (ship.yaml), an error port with a fallback,
# and on_failure.
# Needs the secret CHAT_HOOK for a run that fails: levada run fulfilment.yaml --input '{"id": 7, "kind": "download"}'
description: Fulfil an order

input:
  type: object
  required: [id, kind]
  properties:
    id: {type: integer}
    kind: {type: string}
    kg: {type: number, default: 1}

steps:
  acknowledge:
    type: respond_to_webhook
    config: {status_code: 202, body: {order: "{{ trigger.id }}"}}
  route:
    type: switch
    from: trigger
    after: acknowledge
    config:
      match: "{{ data.kind }}"
      branches:
        - {name: parcel, value: parcel}
        - {name: download, value: download}
      fallback: true
  ship:
    type: subflow
    from: route.parcel
    config: {flow_id: ship.yaml}
  by_hand:
    type: error_handler
    from: ship.error
    config: {strategy: fallback, fallback_value: {delivery: by hand}}
  link:
    type: set
    from: route.download
    config:
      values: {delivery: "https://shop.example.com/downloads/{{ data.id }}"}
  refuse:
    type: stop_and_error
    from: route.fallback
    config: {error_message: "Order {{id}} is of the unknown kind {{kind}}", error_code: UNKNOWN_KIND}
  outcome:
    type: merge
    from: [ship, by_hand, link]
    config: {strategy: first}

output: "{{ outcome.delivery }}"

on_failure:
  steps:
    alert:
      type: webhook_post
      config:
        url: secret:CHAT_HOOK
        body_template: {text: "Fulfilment failed: {{ trigger.message }}"}

tests:
  - name: a download needs no carrier
    input: {id: 7, kind: download}
    expect: {output: "https://shop.example.com/downloads/7", steps: {ship: skipped}}

  - name: a parcel is booked by the child flow
    input: {id: 8, kind: parcel, kg: 2.5}
    mock: {ship.book: {tracking: RR123}}
    expect:
      output: RR123
      calls: {ship.book: {input: {id: 8, kind: parcel, kg: 2.5}}}

  - name: if the carrier is down, the parcel goes by hand
    input: {id: 8, kind: parcel}
    fail: {ship.book: {code: timeout}}
    expect: {output: by hand, steps: {ship: failed}}

  - name: an unknown kind raises the alarm
    input: {id: 9, kind: voucher}
    mock: {on_failure.alert: {ok: true}}
    expect:
      error: {step: refuse, code: UNKNOWN_KIND}
      calls:
        on_failure.alert:
          config: {body_template: {text: "Fulfilment failed: Order 9 is of the unknown kind voucher"}}
