# Share out tickets with a package of two JavaScript nodes, whose settings say how many ports they have.
# Needs nothing: levada run dealing.yaml --input '[{"ticket": 1}, {"ticket": 2}, {"ticket": 3}, {"ticket": 4}]'
description: Share tickets among three desks, and list those of the two that work late

packages: [cards]

steps:
  desks:
    type: cards.deal
    from: trigger
    config: {hands: 3}
  late:
    type: cards.gather
    from: [desks.hand1, desks.hand2]
    config: {hands: 2, column: late_desk}

output:
  early: "{{ ports.desks.hand0 }}"
  late: "{{ late }}"

tests:
  - name: tickets go to the desks in turn
    input: [{ticket: 1}, {ticket: 2}, {ticket: 3}, {ticket: 4}, {ticket: 5}]
    expect:
      output:
        early: [{ticket: 1}, {ticket: 4}]
        late: [{ticket: 2, late_desk: 0}, {ticket: 5, late_desk: 0}, {ticket: 3, late_desk: 1}]

  - name: a desk with no ticket has an empty list
    input: [{ticket: 1}]
    expect:
      output: {early: [{ticket: 1}], late: []}
