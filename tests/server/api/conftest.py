import pytest

FLOWS = {
    "echo.yaml": """
        description: Gives back its input
        steps: {same: {type: noop, from: trigger}}
        output: "{{ same }}"
    """,
    "double.yaml": """
        input: {type: object, properties: {n: {type: integer}}, required: [n]}
        triggers:
          - schedule: {cron: "0 7 29 2 *", timezone: Europe/Lisbon, input: {n: 1}}
          - webhook: {path: double, auth: {hmac: "secret:KEY"}}
        steps: {say: {type: log, config: {message: "doubling {{ trigger.n }}"}}}
        output: "{{ trigger.n * 2 }}"
    """,
    "ask.yaml": """
        steps:
          each:
            type: loop
            from: "{{ ['a', 'b'] }}"
            steps:
              ok: {type: human_approval, from: item, config: {approval_message: "Ship {{ item }}?"}}
            output: "{{ ok.decision }}"
        output: "{{ each }}"
    """,
    "keyed.yaml": """
        steps:
          key: {type: set, config: {values: {key: "{{ secret('KEY') }}"}}}
          say: {type: log, from: key, config: {message: "the key is {{ key.key }}"}}
        output: "{{ say }}"
    """,
    "broken.yaml": "steps: {a: {type: nop}}",
}


@pytest.fixture
def server(serve):
    return serve(FLOWS)


@pytest.fixture
def start():
    def start(server, flow, input=None):
        reply = server.call("POST", f"/flows/{flow}/runs", json=input)
        assert reply.status == 202, reply.body
        return reply.json["run_id"]

    return start
