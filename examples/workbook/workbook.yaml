# Each Monday, read a stock export in XML, and mail a workbook with two sheets: the totals, and what to reorder.
# Needs levada[email], your own mail server and addresses below, and the secret SMTP_LOGIN, which is
# {"username": "...", "password": "..."}: levada serve ., or levada run workbook.yaml to send it now.
description: Mail the weekly stock report
triggers:
  - schedule: {cron: "0 7 * * MON", timezone: Europe/Lisbon}
input:
  type: object
  properties: {minimum: {type: integer, default: 5}}
steps:
  export:
    type: file_reader
    config: {path: stock.xml, record_element: item}
  stock:
    type: column_mapper
    from: export
    config:
      drop_unmapped: true
      mappings:
        - {source: "@sku", target: sku}
        - {source: name, target: name}
        - {source: store, target: store}
        - {target: count, expression: int(record.count)}
  totals:
    type: aggregator
    from: stock
    config:
      group_by: store
      aggregations: [{field: count, function: sum, alias: count}]
  low:
    type: data_filter
    from: stock
    config: {condition: record.count < trigger.minimum}
  mail:
    type: email_send
    config:
      smtp_host: smtp.example.com
      smtp_port: 587
      smtp_credential_ref: secret:SMTP_LOGIN
      sender: Reports <reports@example.com>
      to: buying@example.com
      subject: Stock on {{ today() }}
      body_template: "Lines to reorder: {{ len(low) }}. The workbook has them, and the totals of each store."
      attachments:
        - filename: stock-{{ today() }}.xlsx
          content: {Totals: "{{ totals }}", Reorder: "{{ low }}"}
    retry: {attempts: 3, delay: 1m}
output: {totals: "{{ totals }}", reorder: "{{ [row.sku for row in low] }}"}

tests:
  - name: stores are totalled, and codes keep their zeros
    now: 2027-03-01T07:00:00Z
    mock: {mail: {recipients: [buying@example.com]}}
    expect:
      output:
        totals: [{store: Faro, count: 44}, {store: Porto, count: 15}]
        reorder: ["00421", "00420"]
      calls: {mail: {config: {subject: Stock on 2027-03-01}}}
