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
