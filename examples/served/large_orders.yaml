# Each weekday morning, list the large orders in inbox/ in a file named for the day.
# Needs `levada serve` on this folder; `levada explain large_orders.yaml` shows when it fires next.
name: large_orders
description: List the large orders each morning

input:
  type: object
  properties: {minimum: {type: number, default: 30}}

triggers:
  - schedule: {cron: "0 7 * * MON-FRI", timezone: Europe/Lisbon}

steps:
  orders:
    type: file_reader
    config: {path: "inbox/*.csv"}
  large:
    type: data_filter
    from: orders
    config: {condition: record.amount >= trigger.minimum}
  save:
    type: file_writer
    from: large
    when: len(large) > 0
    config: {path: "out/large/{{ str(run.scheduled_at)[:10] }}.csv"}

output: "{{ [row.order for row in large] }}"

tests:
  - name: the schedule's run takes the default minimum
    mock: {save: {rows: 1}}
    expect: {output: [1001], steps: {save: succeeded}}

  - name: no file is written when no order is large
    input: {minimum: 1000}
    expect: {output: [], steps: {save: skipped}}
