description: Every line, in the order shipped
steps:
  lineitem:
    type: file_reader
    config: {path: lineitem.csv}
  ordered:
    type: sort
    from: lineitem
    config:
      by: [l_shipdate, l_orderkey, l_linenumber]
  save:
    type: file_writer
    from: ordered
    config: {path: out.parquet}
