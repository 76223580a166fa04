"""`Encoder`: an ONNX model and its tokenizer, on the CPU."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from levada.data.work import current_work
from levada.node import Failure
from levada.nodes.ai._embedding.recipe import Pooling, Recipe
from levada.problems import listing

Tokens = list[int]
Matrix = NDArray[Any]

_TOKENS_A_CALL = 1024
"""Bounds the model's memory, and how long a cancelled step goes on."""
_WHOLE_TEXT = "sentence_embedding"
_INTEGERS = {"tensor(int64)": np.int64, "tensor(int32)": np.int32}
_POOLINGS: dict[Pooling, Callable[[Matrix], Matrix]] = {
    "mean": lambda states: states.mean(axis=1),
    "max": lambda states: states.max(axis=1),
    "cls": lambda states: states[:, 0],
    "lasttoken": lambda states: states[:, -1],
}


class Encoder:
    """Any number of threads may use it at once."""

    def __init__(self, name: str, tokenizer: Path, onnx_file: Path, recipe: Recipe) -> None:
        self._name, self._recipe = name, recipe
        try:
            self._tokenizer = Tokenizer.from_file(tokenizer).compile()
            self._session = _session(onnx_file)
        # The runtime's errors have no base of their own.
        except Exception as error:
            raise self._unusable(f"cannot be loaded: {error}") from None
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = _WHOLE_TEXT if _WHOLE_TEXT in outputs else outputs[0]
        if self._output != _WHOLE_TEXT:
            self._check_recipe()
        bare, marked = self._encode("a"), self._tokenizer.encode("a", padding=None, truncation=None).ids
        start = marked.index(bare[0])
        self._opening, self._closing = marked[:start], marked[start + len(bare) :]

    def _check_recipe(self) -> None:
        if self._output not in ("last_hidden_state", "token_embeddings"):
            raise self._unusable(f'gives "{self._output}", not embeddings; export it for feature extraction')
        if stages := self._recipe.unknown_stages:
            raise self._unusable(f'has stages that its ONNX file lacks: {listing(stages)}; export "{_WHOLE_TEXT}" too')
        if not self._recipe.pooling:
            raise self._unusable('does not say how it is pooled; set "pooling" as its model card says: mean or cls')

    def tokens(self, text: str) -> Tokens:
        return self._encode(text.lower() if self._recipe.lower_case else text)

    def _encode(self, text: str) -> Tokens:
        # A tokenizer's file may ask for text to be cut. And "[SEP]" in a text is only text.
        return self._tokenizer.encode(
            text, add_special_tokens=False, encode_special_tokens=True, padding=None, truncation=None
        ).ids

    def embed(self, texts: Sequence[Tokens], lead: int) -> list[list[float]]:
        """A vector of length 1 for each text, the first `lead` tokens of which start each of its windows."""
        windows = [(owner, window) for owner, text in enumerate(texts) for window in self._windows(text, lead)]
        sums: list[Any] = [0.0] * len(texts)
        for owners, alike in _of_one_length(windows):
            current_work().checkpoint()
            for owner, vector in zip(owners, self._unit(self._pooled(alike)), strict=True):
                sums[owner] += vector
        vectors: list[list[float]] = self._unit(np.array(sums)).astype(np.float32).tolist()
        return vectors

    def _windows(self, text: Tokens, lead: int) -> Iterator[Tokens]:
        """Of even length, so that each token weighs the same."""
        opening, body = self._opening + text[:lead], text[lead:]
        room = self._recipe.window - len(opening) - len(self._closing)
        if room < 1:
            raise self._unusable(f"reads {self._recipe.window} tokens at once, which leaves none after the prefix")
        count = max(1, -(-len(body) // room))
        for start, end in pairwise(len(body) * part // count for part in range(count + 1)):
            yield opening + body[start:end] + self._closing

    def _pooled(self, windows: Sequence[Tokens]) -> Matrix:
        ids = np.array(windows)
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.indices(ids.shape)[1],
        }
        wanted = [put for put in self._session.get_inputs() if put.name in known]
        try:
            feed = {put.name: known[put.name].astype(_INTEGERS[put.type]) for put in wanted}
            states: Matrix = self._session.run([self._output], feed)[0].astype(np.float64)
        except Exception as error:
            raise self._unusable(f"cannot be run: {error}") from None
        pooling = self._recipe.pooling
        return _POOLINGS[pooling](states) if pooling and self._output != _WHOLE_TEXT else states

    def _unit(self, vectors: Matrix) -> Matrix:
        lengths: Matrix = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not (np.isfinite(lengths).all() and lengths.all()):
            raise self._unusable("gave a vector that is zero or holds NaN; try an export of higher precision")
        return vectors / lengths

    def _unusable(self, reason: str) -> Failure:
        return Failure(f'the model "{self._name}" {reason}', "invalid_config")


def _of_one_length(windows: Sequence[tuple[int, Tokens]]) -> Iterator[tuple[Sequence[int], Sequence[Tokens]]]:
    """Windows that go through the model together need no padding, which would cost as much as text does."""
    by_length = defaultdict(list)
    for owner, window in windows:
        by_length[len(window)].append((owner, window))
    for length, alike in by_length.items():
        size = max(1, _TOKENS_A_CALL // length)
        for start in range(0, len(alike), size):
            owners, together = zip(*alike[start : start + size], strict=True)
            yield owners, together


def _session(path: Path) -> Any:
    # The runtime reports to its makers from the moment that it is imported, unless this is set.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # It would print each error as well as raise it, and its idle threads would take the CPU from other steps.
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
