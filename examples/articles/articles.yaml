# Take a list of articles, each {path, content}, and cut their text into passages of whole sentences.
# Needs nothing.
description: Turn help-centre articles into passages for a search index, and set aside those that are not fit for it
steps:
  shaped:
    type: schema_validator
    from: trigger
    config:
      strict: false
      schema:
        type: object
        required: [path, content]
        properties:
          path: {type: string, pattern: '\.(html|md)$'}
          content: {type: string}
  pages:
    type: document_parser
    from: shaped
  sound:
    type: data_quality
    from: pages
    config:
      on_failure: quarantine
      checks:
        - {kind: row_count, min: 1}
        - {kind: unique, columns: [text]}
  passages:
    type: text_chunker
    from: sound.pass
    config: {strategy: sentence, chunk_size: 60}
output:
  passages: "{{ [[passage.path, passage.text] for passage in passages] }}"
  malformed: "{{ [row.errors for row in ports.shaped.invalid] }}"
  copies: "{{ [page.path for page in ports.sound.fail] }}"

tests:
  - name: articles become passages, less copies and malformed ones
    input:
      - path: returns.html
        content: <p>Returns are free for <b>30 days</b>. Print the label from your order page.</p>
      - {path: hours.md, content: We answer from 9 to 5.}
      - {path: hours-old.html, content: <p>We answer from 9 to 5.</p>}
      - {path: draft.md}
    expect:
      output:
        passages:
          - [returns.html, Returns are free for 30 days.]
          - [returns.html, Print the label from your order page.]
          - [hours.md, We answer from 9 to 5.]
        malformed: [['"content" is a required property']]
        copies: [hours-old.html]

  - name: an empty export reaches no index
    input: []
    expect: {steps: {passages: skipped}}
