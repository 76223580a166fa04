packages: [__FILE_NAME__.zip]

input:
  type: object
  properties:
    rows: {type: array, default: [{city: Faro}, {city: Oslo}]}

steps:
  numbering:
    type: __NAME__
    from: "{{ trigger.rows }}"
    config: {first_number: 10}

output: "{{ numbering }}"

tests:
  - name: rows are numbered in order
    input: {rows: [{city: Lima}, {city: Kyoto}]}
    expect:
      output: [{city: Lima, number: 10}, {city: Kyoto, number: 11}]
