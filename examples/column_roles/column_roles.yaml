# Mark the columns of a file with a JavaScript node from a package. The node has a row of settings for each column of
# its input: those that are left out here, it adds itself.
# Needs nothing: levada run column_roles.yaml
description: Save a harvest with the role and unit of each column

packages: [roles]

steps:
  harvest:
    type: file_reader
    config: {path: harvest.csv}
  marked:
    type: roles
    from: harvest
    config:
      columns:
        - {name: weight, role: Measure, unit: kg}
        - {name: plot, role: Key}
  save:
    type: file_writer
    from: marked
    config: {path: out/harvest.parquet}

output: "{{ ports.marked.legend }}"

tests:
  - name: each column has a row of settings, in the order of the file
    mock: {save: {rows: 2}}
    expect:
      output:
        - {name: plot, role: Key, unit: ""}
        - {name: crop, role: Detail, unit: ""}
        - {name: weight, role: Measure, unit: kg}
      calls:
        save:
          input: [{plot: 1, crop: barley, weight: 412.5}, {plot: 2, crop: oats, weight: 388.25}]

  - name: a column that has gone loses its row, and a new one with fractions is a measure
    mock: {harvest: [{plot: 3, moisture: 0.14}], save: {rows: 1}}
    expect:
      output:
        - {name: plot, role: Key, unit: ""}
        - {name: moisture, role: Measure, unit: ""}
