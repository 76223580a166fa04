description: Revenue since 1995, by the priority of the order
steps:
  lineitem:
    type: file_reader
    config: {path: lineitem.csv}
  orders:
    type: file_reader
    config: {path: orders.csv}
  recent:
    type: data_filter
    from: lineitem
    config: {condition: 'record.l_shipdate >= "1995-01-01"'}
  priced:
    type: column_mapper
    from: recent
    config:
      mappings: [{target: revenue, expression: record.l_extendedprice * (1 - record.l_discount)}]
  joined:
    type: data_join
    from: {left: priced, right: orders}
    config: {left_key: l_orderkey, right_key: o_orderkey, join_type: inner}
  totals:
    type: aggregator
    from: joined
    config:
      group_by: o_orderpriority
      aggregations:
        - {field: revenue, function: sum, alias: revenue}
        - {function: count, alias: lines}
  save:
    type: file_writer
    from: totals
    config: {path: out.parquet}
