import socket

from processes import eventually

OWN_NODE = """
    from levada.node import Context, Node, Reply

    class Greet(Node, type="greet", effect="read", responds=True):
        async def run(self, context: Context) -> bool:
            return await context.respond(Reply(200, {}, b"hello"))
"""


def test_a_users_node_that_says_it_responds_gets_the_caller(serve):
    flow = "{triggers: [webhook: {path: hi}], steps: {greet: {type: 'greeting:Greet'}}}"
    server = serve({"greeting.py": OWN_NODE, "hi.yaml": flow})

    answer = server.call("POST", "/hooks/hi")

    assert (answer.status, answer.body) == (200, b"hello")


def test_responded_is_true_for_a_patient_caller_and_false_for_one_who_hung_up(serve):
    flow = """
        triggers: [webhook: {path: slow, auth: none}]
        steps:
          pause: {type: wait, config: {delay_seconds: 0.6}}
          reply: {type: respond_to_webhook, after: pause, config: {body: done}}
        output: "{{ reply.responded }}"
    """
    server = serve({"slow.yaml": flow})
    with socket.create_connection(("127.0.0.1", server.port)) as caller:
        caller.sendall(b"POST /hooks/slow HTTP/1.1\r\nHost: localhost\r\nContent-Length: 0\r\n\r\n")
        (abandoned,) = eventually(lambda: server.call("GET", "/runs").json["runs"])

    patient = server.call("POST", "/hooks/slow")

    assert patient.body == b"done"
    assert server.wait_for(patient.headers["Levada-Run-Id"])["output"] is True
    assert server.wait_for(abandoned["run_id"])["output"] is False
