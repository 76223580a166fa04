# Each night, add the orders that have changed in PostgreSQL to Parquet files in S3. If a row fails a check, nothing is
# written, Slack is told, and the next run reads the same rows again. An order that changes is added once more, so
# readers take its row with the latest updated_at.
# Needs levada[postgres,s3], AWS credentials, a bucket of your own, a connection string in the secret SHOP_DATABASE and
# a Slack webhook in ALERT_HOOK: levada serve .
name: nightly_load
description: Load the changed orders into the lake

triggers:
  - schedule: {cron: "30 2 * * *", timezone: Europe/Lisbon}

steps:
  changed:
    type: postgres_reader
    config:
      connection_ref: secret:SHOP_DATABASE
      # Five minutes behind, so that a transaction which is still open is not passed over.
      query: >
        SELECT id, customer, status, total, updated_at FROM orders
        WHERE updated_at < now() - interval '5 minutes'
      incremental: updated_at
    retry: {attempts: 3, delay: 1m}
  checked:
    type: data_quality
    from: changed
    when: len(changed) > 0
    config:
      checks:
        - {kind: not_null, columns: [id, customer, status, total]}
        - {kind: unique, columns: [id]}
        - {kind: allowed_values, column: status, values: [open, paid, refunded]}
        - {kind: range, column: total, min: 0}
  lake:
    type: s3_write
    from: checked
    config: {bucket: acme-lake, prefix: orders/, file_format: parquet}
    retry: {attempts: 3, delay: 1m}

output: "{{ default(lake.rows, 0) }}"

on_failure:
  steps:
    alert:
      type: slack_alert
      config:
        webhook_ref: secret:ALERT_HOOK
        message_template: "The nightly load failed at *{{ trigger.step }}*: {{ trigger.message }} (run {{ run.id }})"
      retry: {attempts: 3, delay: 10s}

tests:
  - name: sound rows are written
    mock:
      changed: [{id: 1, customer: Harbour Bakery, status: paid, total: 20}]
      lake: {rows: 1}
    expect: {output: 1}

  - name: a quiet night writes no file
    mock: {changed: []}
    expect: {output: 0, steps: {lake: skipped}}

  - name: a bad row stops the load and raises the alert
    mock:
      changed: [{id: 1, customer: Harbour Bakery, status: paid, total: -20}]
      alert: {ok: true}
    expect: {error: {step: checked}, steps: {lake: pending, alert: succeeded}}

  - name: a database that stays down raises the alert
    fail: {changed: {code: upstream_error}}
    mock: {alert: {ok: true}}
    expect: {error: {step: changed}, calls: {changed: {times: 3}, alert: {times: 1}}}
