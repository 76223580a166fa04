"""Random graphs, run by the engine and by a model that knows nothing of tasks or journals."""

import asyncio
import json
import random
from collections import Counter
from dataclasses import dataclass, field

import pytest

import levada
from levada.engine.run import ActiveRun
from levada.node import Context, Data, Failure, Node, Outputs
from levada.sdk.engines import current_engine

CALLS = Counter()
BROKEN = set()


class Fickle(Node, type="test_fickle", effect="pure"):
    """Gives its name and its input on `out`, and on one of two other ports."""

    name: str
    side: str
    fails: bool
    writes: bool
    turns: int
    ports = {"out": "", "left": "", "right": ""}

    def step_effect(self):
        return "write" if self.writes else "pure"

    async def run(self, context: Context, data: Data = None) -> Outputs:
        for _ in range(self.turns):
            await asyncio.sleep(0)
        if self.fails or self.name in BROKEN:
            raise Failure("broke", "upstream_error")
        CALLS[self.name] += 1
        return Outputs({"out": [self.name, data], self.side: self.name})


@dataclass
class Spec:
    id: str
    kind: str
    feeds: list
    after: list
    holds: bool
    goes_on: bool
    config: dict
    body: list = field(default_factory=list)


def random_graph(chance, mishaps=1, prefix="s", outer=(), depth=0):
    """With `mishaps` at 0, no step fails and none handles a failure."""
    specs = []
    for number in range(chance.randint(1, 3) if depth else chance.randint(3, 9)):
        seen = [*outer, *specs]
        edges = [random_edge(chance, spec, mishaps) for spec in chance.sample(seen, min(len(seen), 3))]
        kind = chance.choice(["fickle"] * 4 + ["merge"] * 2 * (len(edges) > 1) + ["loop"] * (depth < 2))
        fed = {"fickle": chance.randint(0, 1), "merge": 2, "loop": 0}[kind]
        after = edges[fed:][: chance.choice([0, 0, 1])]
        holds, goes_on = chance.random() > 0.08, chance.random() < 0.3 * mishaps
        spec = Spec(f"{prefix}{number}", kind, edges[:fed], after, holds, goes_on, {})
        if kind == "fickle":
            spec.config = {"side": chance.choice(["left", "right"]), "fails": chance.random() < 0.15 * mishaps}
            spec.config |= {"writes": chance.random() < 0.3, "turns": chance.choice([0, 0, 1, 2, 5])}
        elif kind == "merge":
            spec.config = {"strategy": chance.choice(["first", "wait_for_all"])}
        else:
            spec.config = {"concurrency": chance.choice([1, 2]), "continue_on_error": chance.random() < 0.4 * mishaps}
            spec.body = random_graph(chance, mishaps, f"{spec.id}_", seen, depth + 1)
        specs.append(spec)
    return specs


def random_edge(chance, spec, mishaps):
    ports = ["out"] * 6 + ["left", "right"] * (spec.kind == "fickle")
    return spec.id, chance.choice(ports + ["error"] * mishaps * (6 if spec.config.get("fails") else 1))


def edges_in(specs):
    return {edge for spec in specs for edge in (*spec.feeds, *spec.after, *edges_in(spec.body))}


def written(specs, chance, place="''"):
    """`place` is an expression that tells iterations apart. Of an error, only the step is passed on."""
    steps = {}
    for spec in chance.sample(specs, len(specs)):
        feeds = [f"{{{{ ports.{id}.error.step }}}}" if port == "error" else f"{id}.{port}" for id, port in spec.feeds]
        step = {"type": spec.kind, "config": spec.config, "after": [".".join(edge) for edge in spec.after]}
        step |= {"when": str(spec.holds).lower(), "on_error": "continue" if spec.goes_on else "fail"}
        if spec.kind == "fickle":
            step |= {"type": "test_fickle", "config": spec.config | {"name": f"{spec.id}{{{{ {place} }}}}"}}
            step |= {"from": feeds[0]} if feeds else {}
        elif spec.kind == "merge":
            step["from"] = dict(zip("ab", feeds, strict=True))
        else:
            step |= {"config": spec.config | {"item_variable": f"{spec.id}_item"}}
            step |= {"from": "{{ ['x', 'y'] }}", **written(spec.body, chance, f"{place} + {spec.id}_item")}
        steps[spec.id] = step
    return {"steps": steps, "output": {spec.id: f"{{{{ {spec.id} }}}}" for spec in specs}}


class Model:
    """Goes on past a failure that nothing handles, to find every step that a real run may have got to."""

    def __init__(self, specs):
        self.wired = edges_in(specs)
        self.possible = set()
        self.statuses, self.fatal, self.output, self.certain = self.scope(specs, {}, "")

    def check(self, run):
        assert self.certain <= set(CALLS) <= self.possible
        if self.fatal:
            assert (run.status, run.output, run.error.step in self.fatal) == ("failed", None, True)
            ended = {id: status for id, status in run.steps.items() if status not in ("pending", "cancelled")}
            assert ended.items() <= self.statuses.items()
        else:
            assert (run.status, run.output, run.steps) == ("succeeded", self.output, self.statuses)

    def scope(self, specs, outer, place):
        ports, statuses, fatal, calls = dict(outer), {}, set(), set()
        for spec in specs:
            if any(id not in ports for id, _ in edges_in([spec]) if not id.startswith(f"{spec.id}_")):
                continue
            statuses[spec.id], given = self.step(spec, ports, place, calls)
            if statuses[spec.id] == "failed":
                given = {"error": spec.id} if (spec.id, "error") in self.wired else {}
                given |= {"out": None} if spec.goes_on else {}
                if not given:
                    fatal.add(spec.id)
                    continue
            ports[spec.id] = given
        output = {spec.id: ports.get(spec.id, {}).get("out") for spec in specs}
        return statuses, fatal, output, set() if fatal else calls

    def step(self, spec, ports, place, calls):
        live = [port in ports[id] for id, port in (*spec.feeds, *spec.after)]
        if not (any if spec.kind == "merge" else all)(live) or not spec.holds:
            return "skipped", {}
        inputs = [ports[id].get(port) for id, port in spec.feeds]
        if spec.kind == "merge":
            both = dict(zip("ab", inputs, strict=True))
            first = next((value for value, is_live in zip(inputs, live, strict=False) if is_live), None)
            return "succeeded", {"out": first if spec.config["strategy"] == "first" else both}
        if spec.kind == "loop":
            passes = [self.scope(spec.body, ports, place + item) for item in "xy"]
            if any(fatal for _, fatal, _, _ in passes) and not spec.config["continue_on_error"]:
                return "failed", {}
            calls.update(*(made for *_, made in passes))
            return "succeeded", {"out": [None if fatal else output for _, fatal, output, _ in passes]}
        if spec.config["fails"]:
            return "failed", {}
        name = spec.id + place
        calls.add(name)
        self.possible.add(name)
        return "succeeded", {"out": [name, inputs[0] if inputs else None], spec.config["side"]: name}


def load_graph(specs, chance, write_flow):
    CALLS.clear()
    return levada.load(write_flow(json.dumps(written(specs, chance) | {"timeout": 20}), "flow.json"))


def checked(run):
    stored = levada.get_run(run.id)
    assert (stored.status, stored.output, stored.error, stored.steps) == (run.status, run.output, run.error, run.steps)
    assert set(CALLS.values()) <= {1}
    return run


@pytest.mark.parametrize("seed", range(4))
def test_a_random_graph_goes_as_the_model_says_in_any_file_order(seed, write_flow):
    chance, seen = random.Random(seed), set()
    for _ in range(30):
        model = Model(specs := random_graph(chance))
        for _ in range(2):
            run = checked(load_graph(specs, chance, write_flow).run())
            seen |= {run.status, *run.steps.values()}
            model.check(run)
    assert seen >= {"succeeded", "failed", "skipped", "pending"}


def test_a_random_graph_that_fails_once_is_resumed_to_the_models_result_with_no_step_done_twice(write_flow):
    chance, resumed = random.Random(4), 0
    while resumed < 60:
        model = Model(specs := random_graph(chance, mishaps=0))
        if not model.certain:
            continue
        BROKEN.add(chance.choice(sorted(model.certain)))
        try:
            failed = checked(load_graph(specs, chance, write_flow).run())
        finally:
            BROKEN.clear()
        run = checked(levada.resume(failed.id))
        assert (failed.status, run.output, run.steps) == ("failed", model.output, model.statuses)
        assert set(CALLS) == model.certain
        resumed += 1


@pytest.mark.parametrize("stop", [ActiveRun.cancel, ActiveRun.leave])
def test_a_random_graph_that_is_stopped_at_any_turn_is_resumed_to_the_models_result(write_flow, stop):
    async def interrupted(flow, turns):
        run = current_engine().start(flow.checked)
        for _ in range(turns):
            await asyncio.sleep(0)
        stop(run)
        return await run.task

    chance = random.Random(5)
    for _ in range(80):
        model = Model(specs := random_graph(chance))
        run = asyncio.run(interrupted(load_graph(specs, chance, write_flow), chance.randint(0, 25)))
        model.check(checked(run if run.status == "failed" else levada.resume(run.id)))
