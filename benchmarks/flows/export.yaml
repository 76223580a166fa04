description: A table of PostgreSQL to Parquet
steps:
  orders:
    type: postgres_reader
    config: {connection_ref: "secret:database", query: SELECT * FROM orders}
  save:
    type: file_writer
    from: orders
    config: {path: out.parquet}
