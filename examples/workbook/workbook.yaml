# Files in and out: XML read as a table, and named inputs written as the sheets of out/stock.xlsx.
# Needs nothing: levada run workbook.yaml
description: A stock export in XML becomes a workbook with two sheets, the totals and what to reorder
input:
  type: object
  properties: {minimum: {type: integer, default: 5}}
steps:
  export:
    type: file_reader
    config: {path: stock.xml, record_element: item}
  stock:
    type: column_mapper
    from: export
    config:
      drop_unmapped: true
      mappings:
        - {source: "@sku", target: sku}
        - {source: name, target: name}
        - {source: store, target: store}
        - {target: count, expression: int(record.count)}
  totals:
    type: aggregator
    from: stock
    config:
      group_by: store
      aggregations: [{field: count, function: sum, alias: count}]
  low:
    type: data_filter
    from: stock
    config: {condition: record.count < trigger.minimum}
  save:
    type: file_writer
    from: {Totals: totals, Reorder: low}
    config: {path: out/stock.xlsx}
output: {totals: "{{ totals }}", reorder: "{{ [row.sku for row in low] }}"}

tests:
  - name: stores are totalled, and codes keep their zeros
    mock: {save: {rows: 4}}
    expect:
      output:
        totals: [{store: Faro, count: 44}, {store: Porto, count: 15}]
        reorder: ["00421", "00420"]
