# Fetch a supplier's new stock files over SFTP, send back an order for what is low, and mail it to the buyers.
# Needs `levada[sftp,email]`, your own servers and host key below, and the secrets sftp_key and smtp_login.
description: Reorder what a supplier's stock files show to be running out

triggers:
  - schedule: {cron: "0 6 * * 1-5", timezone: Europe/Lisbon}

steps:
  stock:
    type: sftp_ingest
    retry: {attempts: 3, delay: 1m}
    config:
      host: sftp.example.com
      host_key: SHA256:czAIcfRMFo58lJ3ix1DmDCybuP9TABfFomcjTpy0244
      user: shop
      private_key_ref: secret:sftp_key
      remote_path: /outbox/stock-*.csv
      incremental: true
      settle: 30s
  low:
    type: data_filter
    from: stock
    config: {condition: record.count < record.minimum}
  order:
    type: sftp_write
    from: low
    when: len(low) > 0
    retry: {attempts: 3, delay: 1m}
    config:
      host: sftp.example.com
      host_key: SHA256:czAIcfRMFo58lJ3ix1DmDCybuP9TABfFomcjTpy0244
      user: shop
      private_key_ref: secret:sftp_key
      prefix: /inbox/order-
      file_format: csv
  tell:
    type: email_send
    from: low
    config:
      smtp_host: smtp.example.com
      smtp_credential_ref: secret:smtp_login
      to: buyers@example.com
      subject: "Products reordered: {{ order.rows }}"
      body_template: The order is at {{ order.url }}, and a copy is attached.
      attachments: [{filename: order.xlsx}]

tests:
  - name: what is low is ordered, and the buyers are told
    mock:
      stock: [{sku: A1, count: 2, minimum: 5}, {sku: B2, count: 9, minimum: 5}]
      order: {rows: 1, url: "sftp://shop@sftp.example.com/inbox/order-5f1c.csv"}
      tell: {reply: Queued}
    expect:
      calls:
        order: {input: [{sku: A1, count: 2, minimum: 5}]}
        tell: {config: {to: buyers@example.com, subject: "Products reordered: 1"}}

  - name: without new files nothing is sent
    mock: {stock: []}
    expect: {steps: {order: skipped, tell: skipped}}
