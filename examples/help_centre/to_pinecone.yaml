# Indexes a help article in Pinecone each time that it is published.
# Needs a Pinecone index "articles" of 1,536 dimensions, and the secrets "pinecone_key" and "openai_key".
description: Replace the paragraphs of a published article in Pinecone

triggers:
  - webhook: {path: article-published}

steps:
  embed:
    type: openai_embeddings
    from: '{{ [{"slug": trigger.body.slug, "text": text} for text in trigger.body.paragraphs] }}'
    config: {model: text-embedding-3-small, api_key_ref: secret:openai_key}
  save:
    type: pinecone_write
    from: embed
    retry: {attempts: 3}
    config:
      index: articles
      namespace: support
      api_key_ref: secret:pinecone_key
      replace_by: slug

output: "{{ save.rows }} saved, {{ save.deleted }} removed"

tests:
  - name: a shorter article drops its last paragraph
    input: {body: {slug: refunds, paragraphs: [Refunds take five days.]}}
    mock:
      embed: [{slug: refunds, text: Refunds take five days., embedding: [0.6, 0.8]}]
      save: {rows: 1, deleted: 1, collection: articles}
    expect: {status: succeeded, output: "1 saved, 1 removed"}
