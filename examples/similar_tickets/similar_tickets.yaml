# Find the solved tickets that are most like a new one, then add it to the index.
# Needs levada[openai,qdrant], the secret openai_key, and a Qdrant collection "tickets" that this model has filled.
description: Suggest earlier tickets for a new one
input:
  type: object
  required: [id, text]
  properties: {id: {type: integer}, text: {type: string}}
steps:
  embedded:
    type: openai_embeddings
    from: trigger
    config: {api_key_ref: "secret:openai_key", dimensions: 512}
    retry: {attempts: 4}
  alike:
    type: vector_search
    from: embedded
    config: {provider: qdrant, url: "http://localhost:6333", index: tickets, top_k: 3, filter: {status: solved}}
  stored:
    type: qdrant_write
    from: embedded
    config: {url: "http://localhost:6333", collection: tickets}
output: "{{ [ticket.id for ticket in alike if ticket.score > 0.6] }}"

tests:
  - name: only close tickets are suggested
    input: {id: 912, text: The label printer skips every other page}
    mock:
      embedded: [{id: 912, text: The label printer skips every other page, embedding: [0.6, 0.8]}]
      alike: [{id: "404", score: 0.83}, {id: "77", score: 0.31}]
      stored: {rows: 1}
    expect: {output: ["404"]}
