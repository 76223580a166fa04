description: A running total, by the example node in WebAssembly
packages: [running_total.zip]
steps:
  rows: {type: make_rows, from: trigger}
  totals: {type: running_total, from: rows}
  checked: {type: check_rows, from: totals}
output: "{{ checked }}"
