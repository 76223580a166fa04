"""`Recipe`: how a model is meant to be read, as the files beside it say."""

from pathlib import Path
from typing import Literal, NamedTuple, TypeVar, cast, get_args

import msgspec

from levada.node import Failure
from levada.problems import listing

T = TypeVar("T")
Pooling = Literal["mean", "cls", "max", "lasttoken"]

_USUAL_WINDOW = 512
_NO_LIMIT = 1_000_000
"""A tokenizer that knows of no limit states a huge one."""


class Recipe(NamedTuple):
    window: int
    """The most tokens that the model reads at once."""
    pooling: Pooling | None
    lower_case: bool = False
    unknown_stages: tuple[str, ...] = ()
    """What else its makers do to the token vectors. An export that gives whole-text vectors has these built in."""


class _Stage(msgspec.Struct):
    type: str
    path: str


class _Limits(msgspec.Struct):
    max_seq_length: int | None = None
    model_max_length: float = _NO_LIMIT
    max_position_embeddings: int = _USUAL_WINDOW
    do_lower_case: bool = False


def read_recipe(folder: Path) -> Recipe:
    sentences, tokenizer, model = (
        _read(folder / name, _Limits, _Limits())
        for name in ("sentence_bert_config.json", "tokenizer_config.json", "config.json")
    )
    stated = int(tokenizer.model_max_length)
    window = stated if stated < _NO_LIMIT else min(_USUAL_WINDOW, model.max_position_embeddings)
    stages = {stage.type.rpartition(".")[2]: stage.path for stage in _read(folder / "modules.json", list[_Stage], [])}
    modes = _pooling_modes(folder / stages.get("Pooling", "1_Pooling") / "config.json")
    unknown = [name for name in stages if name not in ("Transformer", "Pooling", "Normalize")]
    pooling = cast(Pooling, modes[0]) if len(modes) == 1 and modes[0] in get_args(Pooling) else None
    if modes and not pooling:
        unknown.append(f"Pooling by {listing(modes)}")
    return Recipe(sentences.max_seq_length or window, pooling, sentences.do_lower_case, tuple(unknown))


def _pooling_modes(path: Path) -> list[str]:
    """Sentence Transformers writes either a flag for each mode, or their names."""
    config = _read(path, dict[str, object], {})
    if named := config.get("pooling_mode"):
        return list(map(str, named)) if isinstance(named, list) else [str(named)]
    flags = [name.removeprefix("pooling_mode_") for name, on in config.items() if on and "pooling_mode_" in name]
    return [flag.removesuffix("_tokens").removesuffix("_token") for flag in flags]


def _read(path: Path, kind: type[T], absent: T) -> T:
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=kind)
    except FileNotFoundError:
        return absent
    except (OSError, ValueError) as error:
        raise Failure(f'cannot read "{path}": {error}', "invalid_config") from None
