# An item stream: parse an access log line by line, and fork into a loader and a table step.
# Needs nothing. It reads access.txt and writes out/errors.db.
description: Keep the server errors of an access log in SQLite, and count them by tag

steps:
  lines:
    type: extractor
    config: {import_path: "requests_log:Lines"}
  requests:
    type: transformer
    from: lines
    config: {import_path: "requests_log:parse"}
  errors:
    type: filter
    from: requests
    config:
      input_key: status
      code: |
        def filter(status):
            return status >= 500
  bulks:
    type: bulker
    from: errors
    config: {size: 500}
  save:
    type: loader
    from: bulks
    config: {import_path: "requests_log:Save"}
  tags:
    type: debulker
    from: errors
    config:
      code: |
        def debulk(request):
            for tag in request["tags"]:
                yield {"tag": tag}
  by_tag:
    type: aggregator
    from: tags
    config:
      group_by: tag
      aggregations: [{field: tag, function: count, alias: errors}]

output: "{{ by_tag }}"

tests:
  - name: the errors in the log are counted
    mock: {save: {rows: 1}}
    expect:
      output: [{tag: eu, errors: 2}, {tag: mobile, errors: 1}]

  - name: only server errors are saved
    mock:
      lines: ["a1 /cart 404 eu", "a2 /pay 503 eu"]
      save: {rows: 1}
    expect:
      calls:
        save: {input: [[{id: a2, path: /pay, status: 503, tags: [eu]}]]}

  - name: a damaged line stops the stream
    mock: {lines: [a1 /cart], save: {rows: 0}}
    expect: {error: {step: requests}}
