# Pull the facts out of a sales enquiry, with the cheapest model that is good enough for it.
# Needs the secret OPENAI_KEY: levada run leads.yaml --input '{"message": "Acme here, we want 40 seats on Team."}'
description: Turn a sales enquiry into a record for the CRM

input:
  type: object
  required: [message]
  properties: {message: {type: string}}

steps:
  prompt:
    type: prompt_template
    from: {in: trigger, context: "{{ ['Solo: 1 seat', 'Team: up to 50 seats', 'Site: any number of seats'] }}"}
    config:
      context_separator: "; "
      template: "Our plans are {{ context }}. Which company asks, for how many seats, on which plan?\n\n{{ message }}"
  pick:
    type: llm_router
    from: prompt
    config:
      min_quality: "{{ 90 if len(trigger.message) > 2000 else 70 }}"
      models:
        - {name: gpt-4o-mini, cost_per_1k: 0.0006, quality_score: 75}
        - {name: gpt-4o, cost_per_1k: 0.01, quality_score: 90}
  lead:
    type: structured_output
    from: pick
    retry: {attempts: 3}
    config:
      model: "{{ ports.pick.routing.name }}"
      api_key_ref: secret:OPENAI_KEY
      output_schema:
        type: object
        additionalProperties: false
        required: [company, seats, plan]
        properties:
          company: {type: string}
          seats: {type: [integer, "null"]}
          plan: {enum: [Solo, Team, Site]}

output: "{{ lead }}"

tests:
  - name: a short enquiry goes to the cheap model, with the plans
    input: {message: "Acme here, 40 seats please."}
    mock: {lead: {company: Acme, seats: 40, plan: Team}}
    expect:
      output: {company: Acme, seats: 40, plan: Team}
      calls:
        lead:
          config: {model: gpt-4o-mini}
