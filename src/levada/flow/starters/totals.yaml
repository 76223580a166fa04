description: Filter rows and total them by group

input:
  type: object
  properties:
    orders:
      type: array
      default:
        - {country: PT, amount: 120}
        - {country: BR, amount: 15}
        - {country: ES, amount: 90}
        - {country: PT, amount: 64}

steps:
  large:
    type: data_filter
    from: "{{ trigger.orders }}"
    config:
      condition: record.amount >= 20
  totals:
    type: aggregator
    from: large
    config:
      group_by: country
      aggregations:
        - {field: amount, function: sum, alias: revenue}

output: "{{ totals }}"
