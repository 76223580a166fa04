description: Ask the model at OPENAI_BASE_URL about each row
steps:
  ask:
    type: llm_completion
    from: "{{ trigger.rows }}"
    config: {model: shouter, prompt: "{{ record.text }}", concurrency: 50}
output: "{{ ask }}"
