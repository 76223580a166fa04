# A tool of support.yaml: reads an order from the shop's MCP server.
# Needs the extra mcp and the secret shop_token.
description: Gives the status and the total of an order.
input:
  type: object
  required: [order]
  properties: {order: {type: integer}}
steps:
  look:
    type: mcp_call
    config:
      url: https://shop.example.com/mcp
      token: secret:shop_token
      tool: get_order
      arguments: {id: "{{ trigger.order }}"}
      read_only: true
output: {status: "{{ look.status }}", total: "{{ look.total }}"}
tests:
  - name: the customer's address is kept from the model
    input: {order: 7}
    mock: {look: {status: delivered, total: 30, address: Rua Nova 1}}
    expect: {output: {status: delivered, total: 30}}
