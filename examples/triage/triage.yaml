# Sorts a customer's message, sums it up for the team, and drafts a reply unless it is spam.
# Needs the extras openai and anthropic, and the secrets openai_key and anthropic_key.
input:
  type: object
  required: [message]
  properties: {message: {type: string}}
steps:
  kind:
    type: gpt4_classify
    from: "{{ trigger.message }}"
    config:
      model: gpt-5.4-mini
      api_key_ref: secret:openai_key
      categories: [billing, technical, spam]
  gist:
    type: claude_summary
    from: "{{ trigger.message }}"
    when: kind != "spam"
    config: {model: claude-sonnet-4-5, api_key_ref: secret:anthropic_key}
  draft:
    type: llm_completion
    config:
      model: gpt-5.4-mini
      api_key_ref: secret:openai_key
      system_prompt: You write short, polite replies for a shop. Promise nothing.
      prompt: "Reply to this {{ kind }} request: {{ gist }}"
    retry: {attempts: 3}
output: {kind: "{{ kind }}", gist: "{{ gist }}", draft: "{{ draft }}"}
tests:
  - name: a request gets a draft
    input: {message: I was charged twice for order 7.}
    mock: {kind: billing, gist: Order 7 was charged twice., draft: We are looking into it.}
    expect: {output: {kind: billing, gist: Order 7 was charged twice., draft: We are looking into it.}}
  - name: spam costs one call
    input: {message: Win a prize!}
    mock: {kind: spam}
    expect: {steps: {gist: skipped, draft: skipped}}
