"""`Model`: one call at a time, in its turn and its time, counted, and whole or failed."""

import asyncio
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from levada.node import Context, Failure, Record
from levada.nodes.ai._models import anthropic_api, ollama_api, openai_api
from levada.nodes.ai._models.client import Client, connected
from levada.nodes.ai._models.conversation import Answer, Message, Question, Tool
from levada.nodes.ai._models.endpoint import Endpoint, Provider, endpoint_of

_UNFINISHED = {
    "cut": ('was cut off by the token limit; raise "max_tokens"', "LLM_FAILED"),
    "overflow": ("was cut off by the end of its context; shorten the input", "limit_exceeded"),
    "refused": ("refused to answer", "LLM_FAILED"),
}


@dataclass(frozen=True, slots=True)
class Model:
    provider: Provider
    name: str
    base_url: str | None = None
    key: str | None = field(default=None, repr=False)
    timeout: float = 60
    rate_limit: float | None = None
    temperature: float | None = None
    max_tokens: int | None = None

    async def chat(
        self,
        context: Context,
        messages: Sequence[Message],
        *,
        system: str | None = None,
        schema: Record | None = None,
        tools: Sequence[Tool] = (),
    ) -> Answer:
        """An answer with text or tool calls. `schema` is asked for, and it is the caller who checks the text."""
        api = anthropic_api if self.provider == "anthropic" else openai_api
        client = await _client(context, endpoint_of(self.provider, self.base_url, self.key))
        question = Question(self.name, messages, system, schema, tools, self.max_tokens)
        body = api.body_of(question) | ({} if self.temperature is None else {"temperature": self.temperature})
        reply = await self._post(context, client, api.PATH, body)
        with self._reading():
            answer: Answer = api.answer_in(reply, question)
        context.spend(self.name, answer.input_tokens, answer.output_tokens)
        self._check(answer)
        return answer

    async def embed(self, context: Context, texts: Sequence[str], dimensions: int | None = None) -> list[list[float]]:
        """A vector for each text, from one call: all of one size, and finite."""
        if self.provider == "anthropic":
            raise Failure("anthropic has no embedding models; use openai, ollama or a local model", "invalid_config")
        api = ollama_api if self.provider == "ollama" else openai_api
        endpoint = endpoint_of(self.provider, self.base_url, self.key)
        if api is ollama_api:
            endpoint = endpoint._replace(url=endpoint.url.removesuffix("/v1"))
        body: Record = {"model": self.name, "input": list(texts), **api.EMBED_OPTIONS}
        if dimensions:
            body["dimensions"] = dimensions
        reply = await self._post(context, await _client(context, endpoint), api.EMBED_PATH, body)
        with self._reading():
            found: tuple[list[list[float]], int] = api.vectors_in(reply)
        vectors, tokens = found
        context.spend(self.name, tokens, 0)
        if fault := _fault_in(vectors, len(texts), dimensions):
            raise Failure(f"{self} gave {fault}", "LLM_FAILED", retryable=False)
        return vectors

    async def _post(self, context: Context, client: Client, path: str, body: Record) -> bytes:
        if self.rate_limit:
            await context.throttle(self.rate_limit)
        try:
            async with asyncio.timeout(self.timeout):
                return await client.post(path, body)
        except TimeoutError:
            raise Failure(f'{self} took longer than its "timeout" of {self.timeout:g} s', "LLM_TIMEOUT") from None

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            message = f'{self} gave a reply that cannot be read ({error}); check "base_url"'
            raise Failure(message, "LLM_FAILED") from None

    def _check(self, answer: Answer) -> None:
        output = {"text": answer.text, "usage": answer.usage}
        if answer.ending in _UNFINISHED:
            what, code = _UNFINISHED[answer.ending]
            raise Failure(f"{self} {what}", code, output=output, retryable=False)
        if answer.ending != "done":
            raise Failure(f'{self} stopped before the end, as "{answer.ending}"', "LLM_FAILED", output=output)
        if not (answer.text.strip() or answer.tool_calls):
            raise Failure(f"{self} gave an empty answer", "LLM_FAILED", output=output)

    def __str__(self) -> str:
        return f'the model "{self.name}"'


async def _client(context: Context, endpoint: Endpoint) -> Client:
    if endpoint.key:
        context.conceal(endpoint.key)
    return await context.resource(endpoint, partial(connected, endpoint))


def _fault_in(vectors: list[list[float]], count: int, dimensions: int | None) -> str | None:
    if len(vectors) != count:
        return f"{len(vectors):,} vectors for {count:,} texts"
    for vector in vectors:
        if not vector:
            return "an empty vector"
        if len(vector) != (size := dimensions or len(vectors[0])):
            return f"a vector of {len(vector):,} numbers where {size:,} are wanted"
        if not math.isfinite(sum(vector)):
            return "a vector that holds NaN or an infinity"
    return None
