# Every minute, turn the paid orders of one Kafka topic into invoices on another.
# Needs the kafka extra, brokers with the topics orders and invoices, and the secret kafka_password.
name: invoices
description: Send an invoice for each paid order
triggers:
  - schedule: {every: 1m}

steps:
  orders:
    type: kafka_consumer
    config:
      brokers: broker.example.com:9093
      username: billing
      password: secret:kafka_password
      topic: orders
      group_id: invoices
  paid:
    type: data_filter
    from: orders
    config: {condition: 'record.value.status == "paid"'}
  send:
    type: kafka_producer
    from: paid
    retry: {attempts: 3}
    config:
      brokers: broker.example.com:9093
      username: billing
      password: secret:kafka_password
      topic: invoices
      key_expression: record.value.id
      value_expression: '{"order": record.value.id, "due": record.value.amount}'

output: "{{ len(paid) }} of {{ len(orders) }} orders were invoiced"

tests:
  - name: only paid orders are invoiced
    mock:
      orders:
        - {key: "1", value: {id: 1, status: paid, amount: 120}}
        - {key: "2", value: {id: 2, status: open, amount: 80}}
      send: {rows: 1, topic: invoices}
    expect: {output: 1 of 2 orders were invoiced}
