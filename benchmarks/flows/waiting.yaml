triggers:
  - webhook: {path: orders}
steps:
  pause:
    type: wait
    from: "{{ trigger.body }}"
    config: {amount: 3, unit: days}
