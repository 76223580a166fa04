"""`LocalModel`: the settings that choose a model to run in this process."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from levada.node import Context, Failure, FilePath, PositiveInt, Settings, Trusted, require
from levada.nodes.ai._embedding.hub import fetch
from levada.nodes.ai._embedding.recipe import Pooling, Recipe, read_recipe
from levada.nodes.ai._embedding.rows import Text, Vector

if TYPE_CHECKING:
    from levada.nodes.ai._embedding.encoder import Encoder

_DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_DEFAULT_RECIPE = Recipe(window=256, pooling="mean")
"""As its makers trained it. This export leaves out the files that say so."""


def require_runtime() -> None:
    require("embeddings", "onnxruntime", "tokenizers", "huggingface_hub", "numpy")


class LocalModel(Settings, mixin=True):
    model: Trusted | None = None
    """A model on the Hugging Face Hub that has an ONNX export. It is downloaded once. By default
    `Xenova/all-MiniLM-L6-v2`: English, 384 dimensions, 90 MB."""
    revision: Trusted = Trusted("main")
    """The branch, tag or commit on the Hub."""
    path: FilePath | None = None
    """A folder that holds the model, in place of the Hub."""
    onnx_file: Trusted = Trusted("onnx/model.onnx")
    """Within the model's folder, such as `onnx/model_quantized.onnx`."""
    pooling: Pooling | None = None
    """How the vectors of tokens become one. Needed only for a model whose files do not say."""
    prefix: str = ""
    """Put before each text, for a model that was trained so, such as `"passage: "` or `"query: "` for E5."""
    max_tokens: PositiveInt = 4096
    """A longer text fails the step. One that is longer than the model reads at once is read in windows, whose vectors
    are averaged."""

    def __post_init__(self) -> None:
        if self.model and self.path:
            raise ValueError('takes "model" or "path", not both')

    @property
    def model_name(self) -> str:
        return str(self.path or self.model or _DEFAULT_MODEL)

    def vectors(self, context: Context, texts: Sequence[Text]) -> list[Vector]:
        """Blocks. The model is loaded by the first call, and then shared by all runs."""

        @asynccontextmanager
        async def load() -> "AsyncIterator[Encoder]":
            yield await context.in_thread(self._load)

        source = self.path.path if self.path else (self.model_name, self.revision)
        encoder = context.block_on(context.resource(("encoder", source, self.onnx_file, self.pooling), load))
        tokens = [encoder.tokens(self.prefix + text.content) for text in texts]
        for text, its_tokens in zip(texts, tokens, strict=True):
            if len(its_tokens) > self.max_tokens:
                raise Failure(
                    f'cannot embed {text.place}: it has {len(its_tokens):,} tokens, and "max_tokens" is '
                    f"{self.max_tokens:,}; split it first, with text_chunker",
                    "limit_exceeded",
                )
        return encoder.embed(tokens, lead=len(encoder.tokens(self.prefix.rstrip())))

    def _load(self) -> "Encoder":
        from levada.nodes.ai._embedding.encoder import Encoder

        folder = self.path.path if self.path else fetch(self.model_name, self.revision, self.onnx_file)
        onnx_file = self._file(folder, self.onnx_file, 'it must be exported to ONNX, and "onnx_file" name that file')
        tokenizer = self._file(folder, "tokenizer.json", "save its fast tokenizer beside it")
        recipe = _DEFAULT_RECIPE if self.model_name == _DEFAULT_MODEL else read_recipe(folder)
        return Encoder(self.model_name, tokenizer, onnx_file, recipe._replace(pooling=self.pooling or recipe.pooling))

    def _file(self, folder: Path, name: str, remedy: str) -> Path:
        if not folder.is_dir():
            raise Failure(f'there is no model in "{self.model_name}": no such folder', "not_found", retryable=False)
        if not (folder / name).is_file():
            raise Failure(f'the model "{self.model_name}" has no "{name}"; {remedy}', "not_found", retryable=False)
        return folder / name
