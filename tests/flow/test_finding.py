CALLER = """
    steps:
      child: {type: subflow, config: {flow_id: billing}}
    output: "{{ child }}"
"""


def test_a_subflow_is_found_by_its_name(write_flow, run_flow):
    write_flow("name: billing\nsteps: {}\noutput: named", "v2.yaml")
    write_flow("name: billing", "settings.yaml")

    assert run_flow(CALLER).output == "named"


def test_a_file_comes_before_a_name(write_flow, run_flow):
    write_flow("name: billing\nsteps: {}\noutput: named", "v2.yaml")
    write_flow("name: other\nsteps: {}\noutput: file", "billing.yaml")

    assert run_flow(CALLER).output == "file"


def test_a_name_that_two_files_have_is_refused(write_flow, run_flow):
    for file in ("v1.yaml", "v2.yaml"):
        write_flow("name: billing\nsteps: {}", file)

    assert '"v1.yaml", "v2.yaml" share the name' in run_flow(CALLER).error.message
