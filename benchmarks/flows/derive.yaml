description: Lines shipped since 1995, with their revenue
steps:
  lineitem:
    type: file_reader
    config: {path: lineitem.csv}
  recent:
    type: data_filter
    from: lineitem
    config: {condition: 'record.l_shipdate >= "1995-01-01"'}
  priced:
    type: column_mapper
    from: recent
    config:
      mappings: [{target: revenue, expression: record.l_extendedprice * (1 - record.l_discount)}]
  save:
    type: file_writer
    from: priced
    config: {path: out.parquet}
