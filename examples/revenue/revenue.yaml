# A data pipeline: read, filter, join, total, sort and write, fused into one query.
# Needs nothing: levada run revenue.yaml --input '{"minimum": 50}'
description: Paid revenue per country, largest first

input:
  type: object
  properties:
    minimum: {type: number, default: 0}

steps:
  orders:
    type: file_reader
    config: {path: orders.csv}
  countries:
    type: file_reader
    config: {path: countries.csv}
  paid:
    type: data_filter
    from: orders
    config: {condition: 'record.status == "paid" and record.amount > trigger.minimum'}
  named:
    type: data_join
    from: {left: paid, right: countries}
    config: {left_key: country, right_key: country}
  totals:
    type: aggregator
    from: named
    config:
      group_by: name
      aggregations:
        - {field: amount, function: sum, alias: revenue}
        - {function: count, alias: orders}
  ranked:
    type: sort
    from: totals
    config: {by: [-revenue]}
  save:
    type: file_writer
    from: ranked
    config: {path: out/revenue.parquet}

output: "{{ ranked }}"

tests:
  - name: only paid orders count
    mock: {save: {rows: 4}}
    expect:
      output:
        - {name: Norway, revenue: 400.1, orders: 2}
        - {name: Portugal, revenue: 184.6, orders: 2}
        - {name: Japan, revenue: 77.7, orders: 1}
        - {name: Brazil, revenue: 20.24, orders: 2}

  - name: small orders stay out of the file
    input: {minimum: 300}
    mock: {save: {rows: 1}}
    expect:
      calls:
        save: {input: [{name: Norway, revenue: 310.2, orders: 1}]}

  - name: the minimum must be a number
    input: {minimum: plenty}
    expect: {status: invalid}
