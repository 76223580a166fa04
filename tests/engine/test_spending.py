from levada.node import Context, Failure, Node
from levada.sdk.engines import current_store


class Spender(Node, type="test_spender", effect="read"):
    fails: bool = False

    def run(self, context: Context) -> None:
        context.spend("small", 3, 2)
        if self.fails:
            raise Failure("cut off")


def test_tokens_are_counted_by_step_over_iterations_and_failures(run_flow, cli):
    run = run_flow("""
        steps:
          each:
            type: loop
            from: "{{ [1, 2] }}"
            steps: {ask: {type: test_spender}}
          last: {type: test_spender, after: each, config: {fails: true}}
    """)

    assert run.usage == [
        {"step": "each.ask", "model": "small", "calls": 2, "input_tokens": 6, "output_tokens": 4},
        {"step": "last", "model": "small", "calls": 1, "input_tokens": 3, "output_tokens": 2},
    ]
    assert list(current_store().history(run.id).spending.values()) == run.usage
    assert "using 15 tokens" in cli("runs", "show", run.id).stdout
