# Take in the meter readings that have arrived since the last run: add them to a compressed history, and split the
# latest batch by region. A second run finds nothing new, and writes nothing.
# Needs nothing more than the sample files in arrivals/.
description: Take in new meter readings

steps:
  readings:
    type: file_reader
    config: {path: "arrivals/*.csv", incremental: true, max_files: 500}
  history:
    type: file_writer
    from: readings
    when: len(readings) > 0
    config: {path: out/history.csv.gz, mode: append}
  by_region:
    type: file_writer
    from: readings
    after: history
    config: {path: out/latest, file_format: parquet, partition_by: region}

output: "{{ [file.name for file in ports.readings.metadata] }}"

tests:
  - name: files with different layouts are joined by column name
    mock: {history: {rows: 3}, by_region: {rows: 3}}
    expect:
      output: [2027-01-04.csv, 2027-01-05.csv]
      calls:
        history:
          input:
            - {meter: "00417", region: north, kwh: 12.5}
            - {meter: "00522", region: south, kwh: 8.25}
            - {meter: "00417", region: north, kwh: 11.75}

  - name: nothing is written when nothing has arrived
    ports: {readings: {out: [], metadata: []}}
    expect:
      output: []
      steps: {history: skipped, by_region: skipped}
