# Bring the scores that the warehouse has worked out since the last run back to the shop's database.
# Needs `levada[postgres]`, a Redshift cluster with its password in the secret `warehouse`, and the secret `shop`.
description: Keep customers' scores up to date
triggers:
  - schedule: {every: 1h}

steps:
  scores:
    type: redshift_reader
    config:
      host: warehouse.example.com
      database: analytics
      user: reports
      password_ref: secret:warehouse
      query: SELECT customer_id, score, scored_at FROM customer_scores
      incremental: scored_at
  save:
    type: postgres_writer
    from: scores
    config: {connection_ref: "secret:shop", table: customer_scores, mode: upsert, key_columns: [customer_id]}

output: "{{ len(scores) }}"

tests:
  - name: new scores are saved
    mock:
      scores: [{customer_id: 7, score: 0.8, scored_at: "2026-05-04T09:00:00Z"}]
      save: {rows: 1}
    expect: {output: 1, steps: {save: succeeded}}
