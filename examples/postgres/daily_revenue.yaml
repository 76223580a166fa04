# Total one day's orders in the shop's database, and keep the totals in another, where a rerun overwrites them.
# Needs `levada[postgres]`, and connection strings in the secrets `shop` and `reports`.
description: Paid revenue per country, for one day
input:
  type: object
  required: [day]
  properties: {day: {type: string, format: date}}

steps:
  orders:
    type: postgres_reader
    config:
      connection_ref: secret:shop
      query: SELECT placed_on, country, total FROM orders WHERE status = 'paid' AND placed_on = {{ trigger.day }}
  totals:
    type: aggregator
    from: orders
    config:
      group_by: [placed_on, country]
      aggregations: [{field: total, function: sum, alias: revenue}]
  save:
    type: postgres_writer
    from: totals
    config: {connection_ref: "secret:reports", table: daily_revenue, mode: upsert, key_columns: [placed_on, country]}

output: "{{ totals }}"

tests:
  - name: a country's orders are added up
    input: {day: "2026-05-04"}
    mock:
      orders:
        - {placed_on: "2026-05-04", country: PT, total: 20}
        - {placed_on: "2026-05-04", country: PT, total: 15}
      save: {rows: 1}
    expect:
      output: [{placed_on: "2026-05-04", country: PT, revenue: 35}]
