# Copies changed documents from one MongoDB database to another.
# Needs MongoDB, and its connection string in the secret "mongodb".
description: Keep a collection of large orders up to date with those that changed since the last run

triggers:
  - schedule: {every: 10m}

steps:
  changed:
    type: mongodb_reader
    config:
      connection_ref: secret:mongodb
      database: shop
      collection: orders
      filter: {total: {$gte: 1000}}
      projection: {customer_id: 1, status: 1, total: 1, updated_at: 1}
      incremental: updated_at
  save:
    type: mongodb_writer
    from: changed
    config:
      connection_ref: secret:mongodb
      database: reports
      collection: large_orders
      mode: upsert
      field_types: {_id: objectId, customer_id: objectId}

output: "{{ save.rows }} of {{ len(changed) }} changed orders saved"

tests:
  - name: changed orders are saved
    mock:
      changed: [{_id: 677920f3a1b2c3d4e5f60718, status: paid, total: 1200}]
      save: {rows: 1, collection: reports.large_orders, mode: upsert}
    expect: {status: succeeded, output: 1 of 1 changed orders saved}
