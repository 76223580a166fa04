import json

import pytest
from processes import engine_to_kill, is_gone, written
from steps import flow_file, run_step

AWKWARD = "-n  'a' \"b\" * $HOME `touch x` $(touch x) \\ ;\nEND\ntouch x"
HANGS = "sleep 60 & echo $$ $! > pids; wait"


@pytest.fixture
def shell(tmp_path):
    def run(command, input=None, config=None, **options):
        return run_step(tmp_path, "shell_command", {"command": command} | (config or {}), input, **options)

    return run


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("printf '[%s]' @ a@b", "[@][a@b]"),
        ("printf '[%s]' 'a @ b' \"it's @\"", "[a @ b][it's @]"),
        ("printf '[%s]' \"$(printf '(%s)' @ '@')\" @", "[(@)(@)][@]"),
        ("printf '[%s]' \"`printf %s @`\"", "[@]"),
        ("printf '[%s]' \"$@\" \\' @", "[$@]['][@]"),
        ("printf '[%s]' ${NONE:-@} \"${NONE:-'@'}\" ${#NONE}", "[@]['@'][0]"),
        ("# it's @\nf() { printf '[%s]' a#@; }; f other", "[a#@]"),
        ("printf '[%s]' \"$(case a in a) printf %s @;; esac) @\"", "[@ @]"),
        ('cat <<END\n"@" it\'s $((1 << 2))\nEND\nprintf %s @', '"@" it\'s 4\n@'),
        ("cat <<'END' | cat\n$HOME `a` \\n @\nEND\nprintf %s @", "$HOME `a` \\n @\n@"),
        ("cat <<-A; cat <<\\B\n\t@\n\tA\n$@\nB", "@\n$@\n"),
    ],
)
def test_data_stays_data_wherever_it_stands(shell, tmp_path, command, printed):
    run = shell(command.replace("@", "{{ trigger }}"), AWKWARD)

    assert run.output == {"stdout": printed.replace("@", AWKWARD), "stderr": "", "exit_code": 0}
    assert not (tmp_path / "x").exists()


def test_arithmetic_takes_only_whole_numbers(shell):
    assert shell("echo $(( ({{ trigger }}) * 2 ))", -4).output["stdout"] == "-8\n"
    assert "only whole numbers" in shell("echo $(( {{ trigger }} * 2 ))", "PATH=1").error.message


@pytest.mark.parametrize(("data", "message"), [("a\0b", "null character"), ("a" * 3_000_000, "step's input")], ids=len)
def test_data_that_no_argument_can_hold_is_refused(shell, data, message):
    assert message in shell("echo {{ trigger }}", data).error.message


@pytest.mark.parametrize(("input", "text"), [(None, ""), ("é\n", "é\n"), (b"ab", "ab"), ({"a": [1]}, '{"a":[1]}')])
def test_the_input_is_standard_input(shell, input, text):
    assert shell("cat", input).output["stdout"] == text


def test_a_table_is_sent_as_its_list_of_records(shell):
    run = shell("cat", csv="n\n" + "".join(f"{n}\n" for n in range(30_000)))

    assert json.loads(run.output["stdout"]) == [{"n": n} for n in range(30_000)]


def test_a_command_need_not_read_its_input(shell):
    assert shell("echo done", "x" * 1_000_000).output["stdout"] == "done\n"


def test_a_failure_keeps_the_output(shell):
    error = shell("echo a; echo b >&2; exit 2", output="{{ ports.it.error }}", on_error="continue").output

    assert (error["code"], error["message"]) == ("command_failed", "the command exited with code 2: b")
    assert error["output"] == {"stdout": "a\n", "stderr": "b\n", "exit_code": 2}


def test_output_that_is_not_text_needs_binary(shell):
    assert '"binary"' in shell(r"printf '\377'").error.message
    assert shell(r"printf '\377'", config={"binary": True}).output["stdout"] == b"\xff"


def test_endless_output_is_refused(shell):
    assert shell("yes").error.code == "limit_exceeded"


def test_the_environment_has_its_settings_and_nothing_of_ours(shell):
    lines = shell("env # {{ trigger }}", "hush", {"env": {"SIDE": "left"}}).output["stdout"].splitlines()

    assert "SIDE=left" in lines
    assert not [line for line in lines if line.startswith("LEVADA_") or "hush" in line]


def test_it_runs_in_the_flows_folder_or_the_one_given(shell, tmp_path):
    (tmp_path / "sub").mkdir()

    assert shell("pwd").output["stdout"] == f"{tmp_path}\n"
    assert shell("pwd", config={"working_directory": "sub"}).output["stdout"] == f"{tmp_path}/sub\n"
    assert shell("pwd", config={"working_directory": "none"}).error.code == "not_found"


def test_a_timeout_ends_the_whole_group(shell, tmp_path):
    assert shell(HANGS, timeout=1).error.code == "timeout"
    assert all(map(is_gone, written(tmp_path / "pids")))


def test_the_whole_group_dies_with_the_engine(tmp_path):
    with engine_to_kill(flow_file(tmp_path, "shell_command", {"command": HANGS})):
        pids = written(tmp_path / "pids")

    assert all(map(is_gone, pids))
