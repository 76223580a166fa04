"""Help in writing a draft's expressions: the names that there are, and what an expression comes to."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Annotated, Any, Literal, TypedDict, TypeVar

import msgspec

from levada.data.lazy import Lazy
from levada.data.table import Table
from levada.data.values import kind_of, to_json
from levada.data.work import Cancelled, Work
from levada.engine.shown import masked
from levada.expressions import Expression, ExpressionError, Template
from levada.expressions.calls import GUARDS
from levada.problems import Failure
from levada.server.api.routes import Routes
from levada.server.api.runs import find_run
from levada.server.drafts import Draft, lenient
from levada.server.samples import NoSample, Sampled
from levada.server.service import Service
from levada.store.listing import newest_runs
from levada.store.runs import RunRow

routes = Routes()

MOST_SECONDS = 2
LONGEST_PREVIEW = 500
MOST_FIELDS = 1000
ROWS_LOOKED_AT = 100

StepPath = Annotated[str, msgspec.Meta(pattern="^[^.]*$", description="Such as `each/send`; `each/` for its output.")]
_T = TypeVar("_T")


class Standpoint(Draft):
    path: StepPath | None = None
    run: Annotated[str | None, msgspec.Meta(description="Whose data is used; by default the flow's latest.")] = None
    names: Annotated[list[str], msgspec.Meta(max_length=20, description="The setting's own, such as `record`.")] = []


class Completing(Standpoint):
    of: Annotated[str, msgspec.Meta(description="What stands before the dot, if anything.")] = ""


class Previewing(Standpoint):
    source: str = ""
    template: Annotated[bool, msgspec.Meta(description="The source is text with `{{ }}` in it.")] = False


class OfferedName(TypedDict):
    name: str
    kind: Literal["step", "variable", "field", "function"]
    detail: str


class OfferedNames(TypedDict):
    names: list[OfferedName]


class ExpressionPreview(TypedDict):
    kind: Literal["value", "error", "unknown"]
    text: str
    type: str | None
    run_id: str | None


@routes.add("POST", "/drafts/names", refusals=(404,))
def list_names(service: Service, body: Completing) -> OfferedNames:
    """The names that an expression can use at a place in a draft, or the fields of one of them."""
    from levada.expressions.functions import FUNCTIONS

    env, _ = _sampled(service, body)
    functions = {name: function.signature for name, function in FUNCTIONS.items()}
    if body.of:
        fields = _fields(env, body.of)
        env.sketch_trigger()
        offered = _offer("field", _fields(env, body.of) | fields)
        # What has no fields has methods; but a row without any is only one that no run has shown yet.
        return {"names": offered if offered or body.of in body.names else _offer("function", functions)}
    steps = {step.id: step.keys.type for step in env.nameable()}
    variables = dict.fromkeys(env.variables(), "")
    return {"names": _offer("variable", variables) + _offer("step", steps) + _offer("function", GUARDS | functions)}


@routes.add("POST", "/drafts/preview", refusals=(404,))
def preview_expression(service: Service, body: Previewing) -> ExpressionPreview:
    """The start of what an expression would give. It is `unknown` if the run lacks the data. No secret is read."""
    env, run = _sampled(service, body)

    def reply(kind: Literal["value", "error", "unknown"], text: str, type: str | None = None) -> ExpressionPreview:
        text = masked(text, env.mask)
        shown = text if len(text) <= LONGEST_PREVIEW else text[:LONGEST_PREVIEW] + "…"
        return {"kind": kind, "text": shown, "type": type, "run_id": run.id if run else None}

    def preview() -> ExpressionPreview:
        value = (Template if body.template else Expression)(body.source).evaluate(env)
        start = ""
        for piece in _pieces(value):
            if len(start := start + piece) > LONGEST_PREVIEW:
                break
        return reply("value", value if isinstance(value, str) else start, _type_of(value))

    try:
        return _briefly(preview)
    except NoSample as lack:
        return reply("unknown", f"No preview: {lack.message}")
    except (Failure, ExpressionError) as error:
        return reply("error", error.message if isinstance(error, Failure) else str(error))


def _sampled(service: Service, at: Standpoint) -> tuple[Sampled, RunRow | None]:
    flow = lenient(service, at.file, at.document)
    if at.run is None:
        run = next((row for row, _ in newest_runs(service.store, 1, flow.name)), None)
    else:
        run = find_run(service, at.run)
    return Sampled(service.store, flow, run, at.path or "", at.names), run


def _briefly(function: Callable[[], _T]) -> _T:
    work = Work()
    timer = threading.Timer(MOST_SECONDS, work.cancel)
    timer.start()
    try:
        return work.run(function)
    except Cancelled:
        raise NoSample(f"it takes more than {MOST_SECONDS} seconds") from None
    finally:
        timer.cancel()


def _offer(kind: Literal["step", "variable", "field", "function"], details: dict[str, str]) -> list[OfferedName]:
    return [{"name": name, "kind": kind, "detail": detail} for name, detail in details.items()]


def _fields(env: Sampled, of: str) -> dict[str, str]:
    """Each with its type. What cannot be evaluated has none."""
    if of == "ports":
        return {step.id: step.keys.type for step in env.nameable()}
    if of.startswith("ports.") and (step := env.steps.get(of.removeprefix("ports."))):
        return dict.fromkeys(step.node.all_ports(step.keys.config or {}), "port")

    def find() -> dict[str, str]:
        rows = env.rows_behind(of)
        if isinstance(rows, Table):
            return {column.name: column.type for column in rows.columns}
        found: dict[str, str] = {}
        for row in rows[:ROWS_LOOKED_AT] if isinstance(rows, list | Lazy) else [Expression(of).evaluate(env)]:
            for name, value in row.items() if isinstance(row, dict) else ():
                found[name] = found.get(name) or ("" if value is None else _kind(value))
        return found

    with suppress(Failure, ExpressionError):
        return {masked(name, env.mask): type for name, type in islice(_briefly(find).items(), MOST_FIELDS)}
    return {}


def _kind(value: Any) -> str:
    return kind_of(value).removeprefix("an ").removeprefix("a ")


def _type_of(value: Any) -> str:
    return f"{_kind(value)} of {len(value):,}" if isinstance(value, list | Lazy) else _kind(value)


def _pieces(value: Any) -> Iterator[str]:
    """JSON, so lazily that the start of a huge value costs no more than a small one."""
    if not isinstance(value, dict | list | Lazy):
        yield to_json(value)
        return
    is_object = isinstance(value, dict)
    yield "{" if is_object else "["
    for position, part in enumerate(value if isinstance(value, dict) else value[:LONGEST_PREVIEW]):
        yield (", " if position else "") + (f"{to_json(part)}: " if is_object else "")
        yield from _pieces(value[part] if is_object else part)
    yield "}" if is_object else "]"
