from levada.sdk.engines import current_store


def test_a_footer_that_is_passed_over_is_logged_and_can_be_kept(run_flow, tmp_path):
    (tmp_path / "a.csv").write_text("id,n\n1,5\n2,6\nTotal,11\n")
    flow = (
        "steps: {a: {type: file_reader, config: {path: a.csv, skip_footer: '{{ trigger }}'}}}\noutput: '{{ len(a) }}'"
    )
    run = run_flow(flow, True)
    assert run.output == 2
    assert 'footer "Total | 11"' in current_store().history(run.id).logs[0].message
    assert run_flow(flow, False).output == 3
