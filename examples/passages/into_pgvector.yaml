# Loads passages that already have embeddings into PostgreSQL.
# Needs PostgreSQL with pgvector, and its connection string in the secret "library".
description: Store an export of embedded passages, and drop those that their documents no longer have

steps:
  passages:
    type: file_reader
    config: {path: passages.jsonl}
  save:
    type: pgvector_write
    from: passages
    config: {connection_ref: "secret:library", table: passages, replace_by: path}

output: "{{ save.rows }} stored, {{ save.deleted }} dropped"

tests:
  - name: the export is stored
    mock:
      save: {rows: 2, deleted: 1, collection: passages}
    expect: {status: succeeded, output: "2 stored, 1 dropped"}
