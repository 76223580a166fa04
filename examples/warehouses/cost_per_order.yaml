# Two warehouses in one report: a day's orders from Snowflake, and its advertising from BigQuery.
# Needs levada[snowflake,bigquery], the secret snowflake_key, and Google's application default credentials.
description: What each campaign spent for an order

input:
  type: object
  required: [day]
  properties:
    day: {type: string, format: date}

steps:
  orders:
    type: snowflake_reader
    config:
      account: myorg-myaccount
      user: reports
      private_key_ref: secret:snowflake_key
      warehouse: REPORTING
      query: |
        SELECT campaign AS "campaign", COUNT(*) AS "orders"
        FROM shop.public.orders
        WHERE placed_on = DATE '{{ trigger.day }}'
        GROUP BY campaign
  spending:
    type: bigquery_reader
    config:
      project: my-project
      maximum_bytes_billed: 10000000000
      query: |
        SELECT campaign, SUM(cost) AS spent
        FROM ads.clicks
        WHERE day = DATE '{{ trigger.day }}'
        GROUP BY campaign
  both:
    type: data_join
    from: {left: orders, right: spending}
    config: {left_key: campaign, right_key: campaign}
  ranked:
    type: sql_transform
    from: both
    config: {query: "SELECT campaign, spent / orders AS cost FROM input ORDER BY cost"}

output: "{{ ranked }}"

tests:
  - name: the cheapest orders come first
    input: {day: "2026-03-01"}
    mock:
      orders: [{campaign: spring, orders: 4}, {campaign: brand, orders: 10}]
      spending: [{campaign: spring, spent: 50}, {campaign: brand, spent: 25}]
    expect:
      output: [{campaign: brand, cost: 2.5}, {campaign: spring, cost: 12.5}]
