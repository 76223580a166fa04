packages: [__FILE_NAME__.zip]

input:
  type: object
  properties:
    name: {type: string, default: world}

steps:
  greeting:
    type: __NAME__
    from: "{{ trigger.name }}"
    config: {greeting: Good morning}

output: "{{ greeting }}"

tests:
  - name: the name is greeted
    input: {name: Faro}
    expect: {output: "Good morning, Faro!"}
