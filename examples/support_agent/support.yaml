# Answers a customer. The model looks orders up, and refunds one once a person agrees.
# Needs the extras openai and mcp, and the secrets openai_key and shop_token.
input:
  type: object
  required: [message]
  properties: {message: {type: string}}
steps:
  clerk:
    type: agent
    config:
      model: gpt-5.4-mini
      api_key_ref: secret:openai_key
      system_prompt: You answer the customers of a shop. Look an order up before you speak of it.
      prompt: "{{ trigger.message }}"
      flows:
        - path: find_order.yaml
        - {path: refund.yaml, approval: true}
      approvals: {timeout_hours: 24}
output: "{{ {'answer': clerk, 'calls': [call.status for call in ports.clerk.calls]} }}"
tests:
  - name: a refund is made once it is approved
    input: {message: Order 7 came broken.}
    turns:
      clerk.model:
        - out: {tool: find_order, arguments: {order: 7}}
        - out: {tool: refund, arguments: {order: 7, amount: 30}}
        - out: Order 7 is refunded.
    mock:
      clerk.find_order: {total: 30}
      clerk.refund.pay: {refunded: 30}
    answers: {clerk: approved}
    expect:
      output: {answer: Order 7 is refunded., calls: [succeeded, succeeded]}
  - name: a refund that is rejected is not made
    input: {message: Give me 900 for order 7.}
    turns:
      clerk.model:
        - out: {tool: refund, arguments: {order: 7, amount: 900}}
        - out: I cannot refund that.
    answers: {clerk: rejected}
    expect:
      output: {answer: I cannot refund that., calls: [rejected]}
      calls: {clerk.refund: {times: 0}}
