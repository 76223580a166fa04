# Find the passage that answers a question: levada run find.yaml --input '{"question": "What may a hotel cost?"}'
# Needs levada[embeddings,chroma], and a run of index.yaml.
description: Search the staff handbook
input:
  type: object
  required: [question]
  properties: {question: {type: string}}
steps:
  meaning:
    type: local_embeddings
    from: "{{ trigger.question }}"
  closest:
    type: vector_search
    from: meaning
    config: {provider: chroma, path: out/index, index: handbook, top_k: 1}
output:
  passage: "{{ closest[0].text }}"
  source: "{{ closest[0].metadata.path }}, page {{ closest[0].metadata.page }}"

tests:
  - name: the passage comes with its source
    input: {question: "What may a hotel cost?"}
    mock:
      meaning: [0.6, 0.8]
      closest: [{id: "travel.pdf#1", score: 0.5, text: Up to 140 euros., metadata: {path: travel.pdf, page: 2}}]
    expect: {output: {passage: Up to 140 euros., source: "travel.pdf, page 2"}}
