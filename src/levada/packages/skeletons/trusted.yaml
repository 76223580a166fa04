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
  # Python code may write anywhere, so a flow's test mocks it. To test the code itself, call levada.run_node.
  - name: the node is given the rows
    input: {rows: [{city: Lima}]}
    mock: {numbering: [{city: Lima, number: 10}]}
    expect:
      calls:
        numbering: {input: [{city: Lima}], config: {first_number: 10}}
