description: The first line of each order, in the order of the file
steps:
  lineitem:
    type: file_reader
    config: {path: lineitem.csv}
  firsts:
    type: deduplicator
    from: lineitem
    config: {key_columns: l_orderkey}
  save:
    type: file_writer
    from: firsts
    config: {path: out.parquet}
