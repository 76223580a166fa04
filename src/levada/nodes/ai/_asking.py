"""`AskingNode`: asks a model about its input, or about each of its rows."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

from levada.data import codec
from levada.data.lazy import Lazy
from levada.data.values import as_text
from levada.node import Context, Data, Failure, Outputs, Record, RowTemplate, Table
from levada.nodes.ai._each import Each
from levada.nodes.ai._models import ModelNode

USAGE = "`{input_tokens, output_tokens, model, provider, duration_ms}`, over all rows."


class AskingNode(ModelNode, Each, mixin=True):
    """A subclass writes `answer`."""

    prompt: RowTemplate | None = None
    """What to ask; by default the input, or each item of a list. One that reads `record` is asked for each row."""
    output_field: str = "answer"
    """The field that each row gets its answer in."""

    ports: ClassVar[Mapping[str, str]] = {"out": "The answer; or the rows, each with its answer.", "usage": USAGE}

    @classmethod
    def check_step(cls, config: Mapping[str, Any], inputs: int, has_body: bool) -> None:
        super().check_step(config, inputs, has_body)
        if not inputs and config.get("prompt") is None:
            raise ValueError('needs a "prompt", or an input to ask about, with "from"')

    async def answer(self, context: Context, prompt: str) -> Outputs:
        """`out`, `usage` as an `Answer` has it, and any other port, which for rows carries a list."""
        raise NotImplementedError

    async def run(self, context: Context, data: Data = None) -> Outputs:
        began = time.monotonic()
        if (rows := self._rows_of(data)) is None:
            prompt = await context.in_thread(partial(self._whole_prompt, context, data))
            outputs = await self.answer(context, prompt)
        else:
            outputs = await self._answer_each(context, rows)
        duration = round((time.monotonic() - began) * 1000)
        return Outputs(outputs, usage=outputs["usage"] | {"provider": self.provider, "duration_ms": duration})

    def _rows_of(self, data: Any) -> Sequence[Any] | None:
        if self.prompt is None:
            return data if isinstance(data, list | Lazy) else None
        if all(reference.name != "record" for reference in self.prompt.references):
            return None
        if data is None:
            raise Failure('"prompt" reads record, but the input is null; give the step rows, with "from"')
        return data if isinstance(data, list | Lazy) else [data]

    def _whole_prompt(self, context: Context, data: Any) -> str:
        return _text_of(self.prompt.evaluate(context) if self.prompt else data)

    def _prompter(self, context: Context) -> Callable[[Any], Any]:
        return self.prompt.bind(context, "record") if self.prompt else lambda row: row

    def _questions(self, context: Context, rows: Sequence[Any]) -> Iterator[list[Any]]:
        prompt_for = self._prompter(context)
        for number, row in enumerate(rows, 1):
            try:
                if isinstance(row, dict) and row.get(self.output_field) is not None:
                    raise Failure(f'it already has "{self.output_field}"; name another "output_field"')
                question = [row, _text_of(prompt_for(row))]
            except Failure as failure:
                raise Failure(f"row {number:,}: {failure.message}", failure.code, step=failure.step) from None
            yield question

    async def _answer_each(self, context: Context, rows: Sequence[Any]) -> Outputs:
        total = await context.in_thread(partial(self._survey, context, rows))
        gathered = {port: context.collector() for port in {"out", *self.ports} - {"usage"}}
        usage: Record = {"input_tokens": 0, "output_tokens": 0, "model": self.model}

        async def ask(question: list[Any]) -> Record:
            return dict(await self.answer(context, question[1]))

        def take(question: list[Any], answer: Record) -> None:
            row, used = question[0], answer["usage"]
            usage.update(used | {name: usage[name] + used[name] for name in ("input_tokens", "output_tokens")})
            if isinstance(row, dict):
                answer = answer | {"out": row | {self.output_field: answer["out"]}}
            for port, collector in gathered.items():
                collector.append(answer[port], len(codec.encode(answer[port])))

        await self.each(context, self._questions(context, rows), ask, take, total)
        lists = await context.in_thread(lambda: {port: collector.finish() for port, collector in gathered.items()})
        return Outputs(lists, usage=usage)

    def _survey(self, context: Context, rows: Sequence[Any]) -> int:
        """Count the rows, and find any that no prompt can be made of before the first is paid for."""
        if isinstance(rows, Table):
            # A query that stayed open through all the calls would keep its share of memory from the others.
            rows.spool()
        return sum(1 for _ in self._questions(context, rows))


def _text_of(value: Any) -> str:
    if isinstance(value, bytes):
        raise Failure("the prompt is bytes; make it text first, with document_parser")
    if not (text := as_text(value)).strip():
        raise Failure("the prompt is empty, so there is nothing to ask")
    return text
