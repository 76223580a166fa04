triggers:
  - webhook: {path: orders}
steps:
  is_large:
    type: conditional_branch
    from: "{{ trigger.body }}"
    config: {condition: data.amount > 100}
  label:
    type: set
    from: is_large.true
    config:
      values: {id: "{{ data.id }}", tier: large}
  reply:
    type: respond_to_webhook
    from: label
