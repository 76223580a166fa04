"""The handbook example, with a real model and a real store."""

import shutil
from pathlib import Path

import pytest
from services.scripted_model import ScriptedModel

import levada

EXAMPLE = Path(__file__).parents[3] / "examples" / "handbook"


@pytest.fixture
def run(tmp_path):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("out"))

    def run(name, input=None):
        finished = levada.load(tmp_path / f"{name}.yaml").run(input)
        finished.raise_for_status()
        return finished.output

    assert run("index") == {"passages": 7, "stale": 0}
    return run


def test_the_right_passage_is_found_in_a_pdf_and_in_markdown(run):
    lodging = run("find", {"question": "How much can I spend on accommodation?"})
    theft = run("find", {"question": "Somebody took my computer"})

    assert lodging["source"] == "documents/travel.pdf, page 2"
    assert "140 euros a night" in lodging["passage"]
    assert "lost or stolen" in theft["passage"]


def test_a_shorter_document_leaves_only_its_new_passages(run, tmp_path):
    question = {"question": "How long is parental leave?"}
    assert "sixteen weeks" in run("find", question)["passage"]

    (tmp_path / "documents" / "leave.md").write_text("All leave is agreed with your team lead.")

    assert run("index") == {"passages": 5, "stale": 2}
    assert run("find", question)["passage"] == "All leave is agreed with your team lead."


def test_the_model_answers_from_the_right_passage(run, tmp_path):
    flow = tmp_path / "answer.yaml"
    with ScriptedModel() as model:
        model.says("Call the service desk.")
        flow.write_text(flow.read_text().replace("http://localhost:11434/v1", model.base_url))

        assert run("answer", {"body": {"question": "Somebody took my computer"}}) == "Call the service desk."

    assert "lost or stolen" in model.prompts[0].partition("</document>")[0]
