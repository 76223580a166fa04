# Index a folder of PDFs and Markdown, with no account and no server. Run it again when a document changes: passages
# that the document no longer has are deleted. After removing or renaming a document, delete out/index first.
# find.yaml and answer.yaml search the index.
# Needs levada[documents,embeddings,chroma]. The first run downloads a model of 90 MB.
description: Index the staff handbook
steps:
  files:
    type: file_reader
    config: {path: "documents/**/*", file_format: bytes}
  pages:
    type: document_parser
    from: files
  named: # from the flow's folder, so that the index still fits when that is moved
    type: column_mapper
    from: pages
    config:
      mappings: [{target: path, expression: "record.path[len(run.folder) + 1:]"}]
  passages:
    type: text_chunker
    from: named
    config: {strategy: paragraph, chunk_size: 250}
  embedded:
    type: local_embeddings
    from: passages
  stored:
    type: chroma_store
    from: embedded
    config: {path: out/index, collection: handbook, replace_by: path}
output: {passages: "{{ stored.rows }}", stale: "{{ stored.deleted }}"}

tests:
  - name: every document is cut into passages
    mock: {embedded: [], stored: {rows: 7, deleted: 0}}
    expect: {output: {passages: 7, stale: 0}, steps: {passages: succeeded}}
