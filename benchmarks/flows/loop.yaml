description: Add one to each item, in a step of its own
steps:
  each:
    type: loop
    from: "{{ trigger.items }}"
    steps:
      add:
        type: set
        config:
          values: {x: "{{ item + 1 }}"}
    output: "{{ add.x }}"
output: "{{ each }}"
