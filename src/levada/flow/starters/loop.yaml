description: Do something for each item of a list

input:
  type: object
  properties:
    names:
      type: array
      items: {type: string}
      default: [north, south, west]

steps:
  each:
    type: loop
    from: "{{ trigger.names }}"
    steps:
      greet:
        type: set
        config:
          values:
            text: "Hello, {{ item }}"
    output: "{{ greet.text }}"

output: "{{ each }}"
