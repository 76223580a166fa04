# Keep an SQLite copy of a shop's stock up to date, and tell the shop's database what to order.
# Needs levada[mysql], a MySQL or MariaDB server, and the secret shop_password.
description: Mirror the stock that has changed, and list what is running out

steps:
  changed:
    type: mysql_reader
    config:
      host: db.example.com
      database: shop
      user: stock
      password_ref: secret:shop_password
      query: SELECT sku, on_hand, wanted, updated_at FROM stock
      incremental: updated_at
  mirror:
    type: sqlite_writer
    from: changed
    config: {path: stock.db, table: stock, mode: upsert, key_columns: [sku]}
  low:
    type: sqlite_reader
    after: mirror
    config:
      path: stock.db
      query: SELECT sku, wanted - on_hand AS quantity FROM stock WHERE on_hand < wanted
  reorder:
    type: mysql_writer
    from: low
    config:
      host: db.example.com
      database: shop
      user: stock
      password_ref: secret:shop_password
      table: to_order
      mode: replace

output: {changed: "{{ mirror.rows }}", to_order: "{{ low }}"}

tests:
  - name: what is running out is listed
    mock:
      changed: [{sku: A-1, on_hand: 2, wanted: 10, updated_at: "2026-03-01T08:00:00Z"}]
      mirror: {rows: 1}
      low: [{sku: A-1, quantity: 8}]
      reorder: {rows: 1}
    expect:
      output: {changed: 1, to_order: [{sku: A-1, quantity: 8}]}
      steps: {reorder: succeeded}
