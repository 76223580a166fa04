# The stock in hand after each movement, worked out by a node that is written in C and runs as WebAssembly.
# Needs levada[wasm], and the package built with clang and nanoarrow's sources. From the repository's root:
#   make .services/nanoarrow/installed
#   levada packages build examples/running_total/running_total --library .services/nanoarrow
description: Follow the stock of one product through its movements
packages: [running_total.zip]

steps:
  levels:
    type: running_total
    from: "{{ trigger.movements }}"
    config: {column: change, total_column: in_hand, start: "{{ trigger.opening }}"}

output: "{{ [row.in_hand for row in levels] }}"

tests:
  - name: each movement changes the stock, and one not yet counted leaves it
    input:
      opening: 10
      movements:
        - {reason: delivery, change: 24}
        - {reason: return, change: null}
        - {reason: sale, change: -5}
    expect: {status: succeeded, output: [34, 34, 29]}

  - name: a day without movements has no levels
    input: {opening: 10, movements: []}
    expect: {status: succeeded, output: []}

  - name: a change in words stops the run
    input: {opening: 10, movements: [{reason: sale, change: five}]}
    expect: {status: failed, steps: {levels: failed}}
