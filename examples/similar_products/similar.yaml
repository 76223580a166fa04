# Keeps products in a vector store, and finds those most like the first that are in stock.
# Needs levada[qdrant]. The store is a folder; for a server, put "url" in place of "path".
description: Store products with their vectors, and suggest others like one of them

steps:
  save:
    type: qdrant_write
    from: trigger
    config: {path: vectors, collection: products, id_from: sku}
  similar:
    type: vector_search
    from: "{{ trigger[0] }}"
    after: save
    config:
      provider: qdrant
      path: vectors
      index: products
      top_k: 3
      filter: {stock: {$gt: 0}, sku: {$ne: "{{ trigger[0].sku }}"}}

output: "{{ [match.text for match in similar] }}"

tests:
  - name: the matches are listed by name
    input: [{sku: A1, text: Oak table, stock: 0, vector: [0.9, 0.1]}]
    mock:
      save: {rows: 1, deleted: 0, collection: products}
      similar: [{id: A2, score: 0.98, text: Pine table, metadata: {sku: A2, stock: 4}}]
    expect: {status: succeeded, output: [Pine table]}
