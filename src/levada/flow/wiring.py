"""A step's `from` and `after`, checked against its node's inputs."""

from collections import Counter
from collections.abc import Iterator

from levada.expressions import ExpressionError, Template
from levada.flow.model import Edge, Feed, Step
from levada.flow.names import Level
from levada.flow.report import Place
from levada.node.reading import Use
from levada.problems import listing, suggest


def wire(step: Step, level: Level, place: Place) -> None:
    for name, text, where in _entries(step.keys.source, place.at("from")):
        if feed := _feed(step, name, text, level, where):
            step.feeds.append(feed)
    for _, text, where in _entries(step.keys.after, place.at("after")):
        if level.link(step, edge := _edge(text), where, reads=False):
            step.after.append(edge)


def _entries(written: str | list[str] | dict[str, str] | None, place: Place) -> list[tuple[str, str, Place]]:
    if isinstance(written, dict):
        return [(name, text, place.at(name)) for name, text in written.items()]
    if isinstance(written, list):
        return [(name, written[at], place.at(at)) for at, name in enumerate(_names_in_list(written))]
    return [] if written is None else [("in", written, place)]


def _names_in_list(entries: list[str]) -> Iterator[str]:
    """A step's id; with its port if the step is there twice; `input2` for a template."""
    steps = [_edge(text).step for text in entries]
    times_written, times_named = Counter(entries), Counter(steps)
    for position, (text, step) in enumerate(zip(entries, steps, strict=True)):
        if "{{" in text or times_written[text] > 1:
            yield f"input{position}"
        else:
            yield step if times_named[step] == 1 else text


def _edge(text: str) -> Edge:
    step, _, port = text.strip().partition(".")
    return Edge(step, port or "out")


def _feed(step: Step, name: str, text: str, level: Level, place: Place) -> Feed | None:
    if "{{" not in text:
        edge = _edge(text)
        if not level.is_variable(edge.step):
            return Feed(name, edge, (edge,)) if level.link(step, edge, place) else None
        if "." in text:
            place.problem(f'takes "{text}", but "{edge.step}" has no ports', f'write "{{{{ {text} }}}}"')
            return None
        text = f"{{{{ {text} }}}}"
    try:
        template = Template(text)
    except ExpressionError as error:
        place.problem(f'has a fault in "from": {error.message}', error.hint)
        return None
    uses = [Use((), expression) for expression in template.expressions]
    return Feed(name, template, tuple(level.link_uses(step, uses, place)))


def check_inputs(step: Step, place: Place) -> None:
    """Hold `from` against the inputs that the node has, and note which tables it takes as they are."""
    signature, written = step.node.declaration.signature, step.keys.source
    place.at("from").faults(step.node.input_faults(step.keys.config or {}, written))
    given = list(written) if isinstance(written, dict) else ["in"] if written else []
    if isinstance(written, list) and written and not signature.many:
        hint = "join them with a merge step, or use after for an edge without data"
        if len(signature.inputs) > 1:
            hint = f"give a mapping with the keys {listing(list(signature.inputs))}"
        place.at("from").problem("takes no list in from", hint)
        return
    for name in () if signature.many else given:
        # Any step may have a main input, which its expressions see as `data`.
        if name not in signature.inputs and (name != "in" or len(signature.inputs) > 1):
            hint = suggest(name, signature.inputs, "inputs")
            place.at("from", name).problem(f'has no input "{name}"', hint, on_key=True)
            return
    for port in signature.inputs.values():
        if port.required and not (port.port in given or (port is signature.many and given)):
            if port.port == "in":
                place.problem("needs an input", "name a step, or trigger, under from", on_key=True)
            else:
                place.at("from").problem(f'needs the input "{port.port}"', f"write from: {{{port.port}: STEP}}")
    for feed in step.feeds:
        taker = signature.many or signature.inputs.get(feed.name)
        if taker and taker.kind != "value":
            step.fuses_with.update(edge.step for edge in feed.needs)
    step.fuses_with -= {edge.step for edge in (*step.after, *step.needs)}
