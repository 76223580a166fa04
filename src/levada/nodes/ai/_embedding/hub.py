"""Models from the Hugging Face Hub, by way of its own cache."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from levada.data.work import current_work
from levada.node import Failure

_DESCRIPTIONS = [
    "config.json",
    "modules.json",
    "sentence_bert_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "*_Pooling/config.json",
]


def fetch(name: str, revision: str, onnx_file: str) -> Path:
    """The model's folder. One in the cache is used as it is, so the vectors of an index do not drift."""
    # The client reads this as it is imported.
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import snapshot_download

    wanted: dict[str, Any] = {"revision": revision, "allow_patterns": [*_DESCRIPTIONS, onnx_file, f"{onnx_file}?data"]}
    with suppress(OSError, ValueError):
        folder = Path(snapshot_download(name, local_files_only=True, **wanted))
        if (folder / onnx_file).exists() and (folder / "tokenizer.json").exists():
            return folder
    current_work().log(f'downloading the model "{name}"')
    try:
        return Path(snapshot_download(name, tqdm_class=_unseen_progress(), **wanted))
    except Exception as error:
        raise _failure(name, error) from None


def _unseen_progress() -> Any:
    """The client's progress bar is the one place where a download can be stopped. It is called from other threads."""
    from huggingface_hub.utils.tqdm import tqdm

    work = current_work()

    class Unseen(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            work.checkpoint()

    return Unseen


def _failure(name: str, error: Exception) -> Failure:
    from huggingface_hub import errors

    if isinstance(error, errors.HFValidationError):
        return Failure(
            f'"{name}" is not the name of a model, as OWNER/NAME is; for a folder, set "path"', "invalid_config"
        )
    if isinstance(error, errors.GatedRepoError):
        message = f'the model "{name}" is gated; accept its terms on the Hub, and set HF_TOKEN'
        return Failure(message, "auth", retryable=False)
    if isinstance(error, errors.RepositoryNotFoundError | errors.RevisionNotFoundError):
        message = f'the Hub has no model "{name}" at that revision; check the name, and set HF_TOKEN if it is private'
        return Failure(message, "not_found", retryable=False)
    reason = str(error.__cause__ or error).strip().partition("\n")[0]
    return Failure(
        f'cannot download the model "{name}": {reason}; without a network, copy it to a folder and set "path"',
        "upstream_error",
    )
