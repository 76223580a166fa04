description: Wait for a person to approve

input:
  type: object
  properties:
    item: {type: string, default: a new laptop}

steps:
  ask:
    type: human_approval
    from: trigger
    config:
      approval_message: "May we buy {{ trigger.item }}?"
      timeout_hours: 48
  order:
    type: log
    from: ask.approved
    config:
      message: "Ordering {{ trigger.item }}"

output: "{{ ask.decision }}"
