# Copies the published articles of a help centre into Weaviate, whose collection makes their vectors.
# Needs Weaviate with a collection "Article" that has a vectorizer, and the secret "weaviate_key".
description: Keep Weaviate up to date with the published help articles

triggers:
  - schedule: {every: 1h}

steps:
  articles:
    type: http_fetch
    config: {url: "https://help.example.com/api/articles"}
  published:
    type: data_filter
    from: articles
    config: {condition: record.status == "published"}
  save:
    type: weaviate_insert
    from: published
    config:
      url: https://weaviate.example.com
      class_name: Article
      api_key_ref: secret:weaviate_key
      id_from: slug

output: "{{ len(published) }} of {{ len(articles) }} articles saved"

tests:
  - name: drafts are left out
    mock:
      articles:
        - {slug: refunds, status: published, body: Refunds take five days.}
        - {slug: gifts, status: draft, body: To come.}
      save: {rows: 1, deleted: 0, collection: Article}
    expect: {status: succeeded, output: 1 of 2 articles saved}
