"""Also a loop's `body_code`, which shares its workings."""

import pytest
from processes import engine_to_kill, written
from steps import flow_file, logged, run_step

import levada
from levada.sdk.engines import current_store

BOTH = [("batch_processor", "batch_code", {"batch_size": 1}), ("loop", "body_code", {})]
CSV = "n\n" + "".join(f"{n}\n" for n in range(1, 6))


def test_a_table_is_cut_into_numbered_batches(tmp_path):
    code = "import pandas as pd\ndef run(batch: pd.DataFrame, batch_number):\n  return batch_number, batch.n.sum()"

    run = run_step(tmp_path, "batch_processor", {"batch_size": 2, "batch_code": code}, csv=CSV)

    assert run.output == [[1, 3], [2, 7], [3, 5]]


def test_a_failed_batch_is_named(tmp_path):
    config = {"batch_size": 1, "batch_code": "def run(batch):\n  print(batch)\n  return 1 / batch[0]"}

    run = run_step(tmp_path, "batch_processor", config, [1, 0, 2])

    assert run.error.message.startswith("batch 2: ZeroDivisionError")
    assert logged(run) == ["[1]", "[0]"]


def test_failed_batches_may_be_passed_over(tmp_path):
    config = {"batch_size": 1, "batch_code": "def run(batch):\n  return 4 // batch[0]", "continue_on_error": True}

    ports = run_step(tmp_path, "batch_processor", config, [1, 0, 2], output="{{ ports.it }}").output

    assert (ports["out"], ports["summary"]) == ([4, None, 2], {"total": 3, "failed": 1})
    assert [(row["batch_number"], row["batch"]) for row in ports["failed"]] == [(2, [0])]


def test_code_that_cannot_load_is_not_passed_over(tmp_path):
    config = {"batch_code": "import absent_module\ndef run(batch): ...", "continue_on_error": True}

    assert "absent_module" in run_step(tmp_path, "batch_processor", config, [1]).error.message


def test_a_crashed_worker_fails_its_batch_alone(tmp_path):
    code = "import os\ndef run(batch):\n  return batch[0] or os._exit(1)"
    config = {"batch_size": 1, "batch_code": code, "continue_on_error": True, "run_in_main_process": False}

    assert run_step(tmp_path, "batch_processor", config, [1, 0, 2]).output == [1, None, 2]


@pytest.mark.parametrize(
    ("type", "setting", "config"),
    [
        ("batch_processor", "batch_code", {"batch_size": 1, "max_concurrent": 3}),
        ("loop", "body_code", {"concurrency": 3}),
    ],
)
def test_passes_run_together_and_results_keep_their_order(tmp_path, type, setting, config):
    code = "import threading\nmet = threading.Barrier(3, timeout=20)\ndef run(it):\n  met.wait()\n  return str(it)[-2:]"

    run = run_step(tmp_path, type, config | {setting: code}, list(range(10, 16)))

    assert len(run.output) == 6
    assert run.output == sorted(set(run.output))


@pytest.mark.parametrize(("type", "setting", "config"), BOTH)
def test_a_resume_after_a_failure_goes_on_from_it(tmp_path, type, setting, config):
    mended = tmp_path / "mended"
    code = f"import os\ndef run(it, at):\n  print(at)\n  assert '3' not in str(it) or os.path.exists({str(mended)!r})"
    failed = run_step(tmp_path, type, config | {setting: code}, [1, 2, 3, 4])
    mended.touch()

    run = levada.resume(failed.id)

    assert (failed.status, run.status) == ("failed", "succeeded")
    assert [logged(run).count(line) for line in dict.fromkeys(logged(run))] == [1, 1, 2, 1]


@pytest.mark.parametrize(("type", "setting", "config"), BOTH)
def test_a_resume_after_a_kill_repeats_only_the_pass_in_flight(tmp_path, type, setting, config):
    code = f"""
import pathlib, time
folder = pathlib.Path({str(tmp_path)!r})
def run(it):
    n = (it[0] if isinstance(it, list) else it)["n"]
    with open(folder / "seen", "a") as file:
        print(n, file=file)
    if n == 3 and not (folder / "reached").exists():
        (folder / "reached").write_text("\\n")
        time.sleep(60)
    return n
"""
    with engine_to_kill(flow_file(tmp_path, type, config | {setting: code}, csv=CSV)):
        written(tmp_path / "reached")

    run = levada.resume(current_store().runs.unended()[0].id)

    assert run.output == [1, 2, 3, 4, 5]
    assert written(tmp_path / "seen") == list("123345")


def test_body_code_may_repeat_until_a_condition_holds(run_flow):
    run = run_flow("""
        steps:
          grow: {type: loop, config: {until: item > 5, body_code: "def run(item, by=2): return (item or 1) * by"}}
        output: "{{ grow }}"
    """)

    assert run.output == [2, 4, 8]


def test_no_batch_starts_once_another_step_has_failed_the_run(run_flow, events, tmp_path):
    flow = f"""
        steps:
          bad: {{type: probe, config: {{seconds: 0.2, fail_times: 1}}}}
          batches:
            type: batch_processor
            from: "{{{{ trigger }}}}"
            config:
              batch_size: 1
              batch_code: |
                import pathlib, time
                def run(batch, batch_number):
                    time.sleep(0.05)
                    pathlib.Path({str(tmp_path / "last")!r}).write_text(str(batch_number))
    """
    assert run_flow(flow, list(range(200))).steps == {"bad": "failed", "batches": "cancelled"}
    assert int((tmp_path / "last").read_text()) < 200
