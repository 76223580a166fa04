description: Parquet to a table of PostgreSQL
steps:
  orders:
    type: file_reader
    config: {path: orders.parquet}
  save:
    type: postgres_writer
    from: orders
    config: {connection_ref: "secret:database", table: loaded.orders}
