# A shop's export repeats orders, and writes numbers and dates for people. This makes a tidy table of the order lines
# that no earlier run has seen, marked up for whoever trains the sales forecast.
# Needs nothing.
description: Tidy the new order lines of a shop's export

steps:
  orders:
    type: split_out
    from: trigger
    config: {field: export.orders}
  new:
    type: deduplicator
    from: orders
    config: {key_columns: id, strategy: keep_last, across_runs: true}
  lines:
    type: split_out
    from: new
    config: {field: lines, include_parent: true}
  tidy:
    type: data_normalizer
    from: lines
    when: len(lines) > 0
    config:
      rules:
        - {field: day, action: to_date, format: "%d/%m/%Y"}
        - {field: sku, action: trim}
        - {field: sku, action: uppercase}
        - {field: price, action: null_if, values: [free]}
        - {field: price, action: to_number, decimal: ",", thousands: "."}
        - {field: price, action: fill_null, value: 0}
  numbered:
    type: generate_id
    from: tidy
    config: {column: line, start: 1}
  marked:
    type: column_properties
    from: numbered
    config:
      columns:
        - {name: sku, data_type: Nominal, role: Feature}
        - {name: price, data_type: Ratio, role: Target}
  save:
    type: file_writer
    from: marked
    config: {path: "out/lines-{{ run.id }}.parquet"}

output:
  repeated: "{{ len(ports.new.duplicates) }}"
  prices: "{{ [[row.line, row.sku, row.price] for row in marked] }}"

tests:
  - name: a corrected order replaces the first version
    input:
      export:
        orders:
          - {id: 7, day: 03/04/2027, lines: [{sku: desk, price: "999,00"}]}
          - {id: 7, day: 03/04/2027, lines: [{sku: " desk", price: "1.049,50"}, {sku: mat, price: free}]}
    mock: {save: {rows: 2}}
    expect:
      output: {repeated: 1, prices: [[1, DESK, 1049.5], [2, MAT, 0]]}

  - name: a price that cannot be read stops the run
    input: {export: {orders: [{id: 8, day: 04/04/2027, lines: [{sku: lamp, price: "12.5"}]}]}}
    expect: {status: failed, steps: {tidy: failed}}

  - name: an empty export writes nothing
    input: {export: {orders: []}}
    expect: {status: succeeded, steps: {save: skipped}}
