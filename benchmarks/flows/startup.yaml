description: Add one, three times
steps:
  first:
    type: set
    from: trigger
    config:
      values: {x: "{{ data.x + 1 }}"}
  second:
    type: set
    from: first
    config:
      values: {x: "{{ data.x + 1 }}"}
  third:
    type: set
    from: second
    config:
      values: {x: "{{ data.x + 1 }}"}
output: "{{ third.x }}"
