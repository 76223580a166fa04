"""How a trial falls short of what its test expects."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec

from levada.data.values import as_text
from levada.engine.result import Run
from levada.expressions import Expression, Template
from levada.flow.model import CheckedFlow
from levada.flow.test_keys import Expectation, ExpectedCalls, ExpectedError, FlowTest
from levada.node.setting_types import Assembled, Filled
from levada.problems import Failure, Invalid, listing
from levada.testing.differences import differences
from levada.testing.mocks import Call
from levada.testing.trial import Trial, tried

MOST_MISMATCHES = 10


def mismatches(flow: CheckedFlow, test: FlowTest) -> list[str]:
    """Run a test. It passes if there are none."""
    expect = test.expect or Expectation()
    try:
        with tried(flow, test) as trial:
            found = list(trial.mocks.objections) or list(islice(_judge(expect, trial), MOST_MISMATCHES + 1))
    except Invalid as invalid:
        if expect.status != "invalid":
            return [str(problem) for problem in invalid.problems]
        return list(_lacking(expect.error.message if expect.error else None, str(invalid)))
    except Failure as failure:
        return [failure.message]
    return [*found[:MOST_MISMATCHES], "and more"] if len(found) > MOST_MISMATCHES else found


def _judge(expect: Expectation, trial: Trial) -> Iterator[str]:
    run, resolve = trial.run, trial.mocks.resolve
    status = expect.status or ("failed" if expect.error else "succeeded")
    if run.status != status:
        yield f"status: expected {status}, got {run.status}{_reason(run)}"
        if run.error and run.error.code in ("invalid_config", "auth") and (names := trial.mocks.made_up_secrets):
            yield f'the secrets {listing(sorted(names))} had made-up values; give any that matters under "secrets"'
        return
    if expect.error:
        yield from _judge_error(expect.error, run)
    if expect.output is not msgspec.UNSET:
        yield from differences("output", expect.output, run.output)
    for name, expected in expect.steps.items():
        if (actual := trial.statuses.get(resolve(name), "pending")) != expected:
            yield f"steps.{name}: expected {expected}, got {actual}"
    for name, value in expect.state.items():
        yield from differences(f"state.{name}", value, trial.state[name])
    for name, calls in expect.calls.items():
        yield from _judge_calls(f"calls.{name}", calls, trial.mocks.calls[resolve(name)])


def _reason(run: Run) -> str:
    if run.error:
        return f": {run.error} [{run.error.code}]"
    return f' at "{run.questions[0].step}"; give its decision under "answers"' if run.questions else ""


def _judge_error(expected: ExpectedError, run: Run) -> Iterator[str]:
    if run.error is None:
        yield "error: expected one, got none"
        return
    for key in ("step", "code"):
        if getattr(expected, key) is not None:
            yield from differences(f"error.{key}", getattr(expected, key), getattr(run.error, key))
    yield from _lacking(expected.message, run.error.message)


def _lacking(part: str | None, message: str) -> Iterator[str]:
    if part and part not in message:
        yield f'error.message: expected it to contain "{part}", got: {message}'


def _judge_calls(where: str, expected: ExpectedCalls, calls: list[Call]) -> Iterator[str]:
    if expected.times is not None and expected.times != len(calls):
        yield f"{where}.times: expected {expected.times}, got {len(calls)}"
    if not calls:
        if expected.times is None:
            yield f"{where}: expected a call, got none"
        return
    if expected.input is not msgspec.UNSET:
        yield from differences(f"{where}.input", expected.input, calls[-1].input)
    settings = _as_written(calls[-1].node)
    for key, value in expected.config.items():
        yield from differences(f"{where}.config.{key}", value, settings.get(key))


def _as_written(setting: Any) -> Any:
    """A setting in the form that a flow file would give it."""
    if isinstance(setting, msgspec.Struct):
        given = {field.encode_name: getattr(setting, field.name) for field in msgspec.structs.fields(setting)}
        return {key: _as_written(part) for key, part in given.items() if part not in (None, msgspec.UNSET)}
    if isinstance(setting, dict):
        return {key: _as_written(part) for key, part in setting.items()}
    if isinstance(setting, list):
        return [_as_written(part) for part in setting]
    if isinstance(setting, Template):
        return setting.text
    if isinstance(setting, Expression):
        return setting.source
    return _assembled(setting) if isinstance(setting, Assembled) else setting


def _assembled(setting: Assembled) -> Any:
    """Some keep their pieces until they know how to escape them. Those are compared unescaped."""
    pieces = getattr(setting, "pieces", None)
    if pieces is None:
        return str(setting)
    values = [piece.value if isinstance(piece, Filled) else piece for piece in pieces]
    return values[0] if len(values) == 1 else "".join(map(as_text, values))
