# Loads passages that already have embeddings into a k-NN index.
# Needs OpenSearch with its k-NN plug-in, and the password of the user "indexer" in the secret "search".
description: Index an export of embedded passages, and try again if the cluster is busy

steps:
  passages:
    type: file_reader
    config: {path: passages.jsonl}
  save:
    type: opensearch_write
    from: passages
    retry: {attempts: 4, delay: 5s}
    config:
      hosts: https://search.example.com:9200
      username: indexer
      password_ref: secret:search
      index: passages
      replace_by: path

output: "{{ save.rows }} indexed"

tests:
  - name: the export is indexed
    mock:
      save: {rows: 2, deleted: 0, collection: passages}
    expect: {status: succeeded, output: 2 indexed}
