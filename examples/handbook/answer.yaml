# Answer questions about the handbook from a webhook, with any model that speaks OpenAI's API: set base_url and
# llm_model to yours, and add api_key_ref if it wants a key. POST {"question": "..."} to /hooks/ask, with the token.
# Needs levada[embeddings,chroma,openai], a run of index.yaml, and the model's server: levada serve .
description: Answer questions from the staff handbook
triggers:
  - webhook: {path: ask}
input:
  type: object
  required: [body]
  properties:
    body:
      type: object
      required: [question]
      properties: {question: {type: string, minLength: 1, maxLength: 1000}}
steps:
  answer:
    type: rag_retrieve
    config:
      query: "{{ trigger.body.question }}"
      embedding_provider: local
      store: {provider: chroma, path: out/index, index: handbook}
      top_k: 3
      base_url: http://localhost:11434/v1
      llm_model: llama3.2
  reply:
    type: respond_to_webhook
    config:
      body:
        answer: "{{ answer.llm_response }}"
        sources: "{{ [found.metadata for found in answer.retrieved_documents] }}"
output: "{{ answer.llm_response }}"

tests:
  - name: the answer is sent with its sources
    input: {body: {question: "What may a hotel cost?"}}
    mock:
      answer: {llm_response: 140 euros., retrieved_documents: [{metadata: {path: travel.pdf, page: 2}}]}
    expect:
      calls:
        reply: {config: {body: {answer: 140 euros., sources: [{path: travel.pdf, page: 2}]}}}
