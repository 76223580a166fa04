description: Take one of two ways, and join them again

input:
  type: object
  properties:
    amount: {type: number, default: 120}

steps:
  is_large:
    type: conditional_branch
    from: trigger
    config:
      condition: data.amount >= 100
  free:
    type: set
    after: is_large.true
    config:
      values: {shipping: 0}
  charged:
    type: set
    after: is_large.false
    config:
      values: {shipping: 4.9}
  price:
    type: merge
    from: [free, charged]
    config:
      strategy: first

output: "{{ price }}"
