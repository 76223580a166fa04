import levada
from levada.sdk.engines import current_store


def test_a_large_field_that_is_carried_into_new_objects_is_journaled_once(run_flow):
    steps = "".join(
        f"  s{n + 1}: {{type: set, from: s{n}, config: {{include_input_fields: true, values: {{n: {n}}}}}}}\n"
        for n in range(20)
    )
    flow = f"steps:\n  s0: {{type: noop, from: trigger}}\n{steps}  ask: {{type: human_approval, after: s20}}\n"
    body = "x" * 100_000
    run = run_flow(flow + "output: '{{ s20 }}'", {"body": body})
    assert sum(len(entries) for _, entries in current_store().runs.journal(run.id)) < 2 * len(body)
    levada.approve(run.id, "ask")
    assert levada.resume(run.id).output == {"body": body, "n": 19}
