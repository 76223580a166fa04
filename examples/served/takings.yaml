# Total each file of orders that is dropped into inbox/, by shop.
# Needs `levada serve` on this folder; then copy a CSV file like monday.csv into inbox/.
name: takings
description: Total a file of orders by shop

input:
  type: object
  properties:
    path: {type: string, default: inbox/monday.csv}
    name: {type: string, default: monday.csv}

triggers:
  - file: {path: "inbox/*.csv"}

steps:
  orders:
    type: file_reader
    config: {path: "{{ trigger.path }}"}
  totals:
    type: aggregator
    from: orders
    config:
      group_by: shop
      aggregations: [{field: amount, function: sum, alias: takings}]
  save:
    type: file_writer
    from: totals
    config: {path: "out/takings/{{ trigger.name }}"}

output: "{{ totals }}"

tests:
  - name: a file is totalled by shop
    input: {path: inbox/monday.csv, name: monday.csv}
    mock: {save: {rows: 2}}
    expect:
      output: [{shop: Braga, takings: 15}, {shop: Porto, takings: 65}]

  - name: a path outside the flow's folder is refused
    input: {path: ../revenue/orders.csv, name: orders.csv}
    expect: {status: failed, steps: {orders: failed}}
