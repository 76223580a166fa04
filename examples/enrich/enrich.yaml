# Look up each row of a file in an API, four at a time and at most five calls a second. Rows that fail go to a second
# file, and the rest go on. After a crash, `levada resume` repeats only the last moment's calls. At this rate 50,000
# rows take nearly three hours, so raise rate_limit and concurrency to what your API allows.
# Needs an API of your own in place of api.example.com, and its token as the secret POSTCODE_TOKEN.
description: Add the town to each customer

steps:
  customers:
    type: file_reader
    config: {path: customers.csv}
  each:
    type: loop
    from: customers
    config: {concurrency: 4, continue_on_error: true}
    steps:
      lookup:
        type: http_fetch
        config:
          url: https://api.example.com/postcodes/{{ item.Postcode }}
          auth: {bearer: secret:POSTCODE_TOKEN}
          rate_limit: 5/s
        retry: {attempts: 4, delay: 2s}
    output: "{{ lookup.town }}"
  found:
    type: column_mapper
    from: each.done
    config:
      drop_unmapped: true
      mappings:
        - {target: customer, expression: record.item.Customer}
        - {target: postcode, expression: record.item.Postcode}
        - {target: town, expression: record.output}
  missed:
    type: column_mapper
    from: each.failed
    config:
      drop_unmapped: true
      mappings:
        - {target: customer, expression: record.item.Customer}
        - {target: postcode, expression: record.item.Postcode}
        - {target: reason, expression: record.error.code}
  some_found: # if every call fails, as with a wrong token, so does the run, and the last good file stays
    type: data_quality
    from: found
    after: save_failures
    config: {checks: [{kind: row_count, min: 1}]}
  save:
    type: file_writer
    from: some_found
    config: {path: out/customers.csv}
  save_failures:
    type: file_writer
    from: missed
    config: {path: out/failures.csv}

output: "{{ ports.each.summary }}"

tests:
  - name: an unknown postcode goes to the second file
    turns:
      each.lookup:
        - out: {town: Dresden}
        - fail: {code: not_found, retryable: false}
        - out: {town: Hamburg}
    mock: {save: {rows: 2}, save_failures: {rows: 1}}
    expect:
      output: {total: 3, failed: 1}
      calls:
        each.lookup: {config: {url: "https://api.example.com/postcodes/20095"}}
        save:
          input:
            - {customer: Harbour Bakery, postcode: "01067", town: Dresden}
            - {customer: Riverside Books, postcode: "20095", town: Hamburg}
        save_failures:
          input: [{customer: Hilltop Cycles, postcode: "99999", reason: not_found}]

  - name: a call that is turned away is made again
    turns:
      each.lookup:
        - fail: {code: rate_limited}
        - out: {town: Dresden}
    mock: {save: {rows: 3}, save_failures: {rows: 0}}
    expect:
      output: {total: 3, failed: 0}
      calls: {each.lookup: {times: 4}}

  - name: a wrong token fails the run
    fail: {each.lookup: {code: auth, retryable: false}}
    mock: {save_failures: {rows: 3}}
    expect: {error: {step: some_found}, steps: {save: pending, save_failures: succeeded}}
