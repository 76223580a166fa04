"""Links to questions. Whoever holds one may answer that one question, and nothing else."""

import os
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import TYPE_CHECKING, NamedTuple, Self

from levada.data import codec
from levada.node.notices import Notice, Notify
from levada.problems import Failure
from levada.store import entries
from levada.store.history import named
from levada.store.secrets import Cipher

if TYPE_CHECKING:
    from levada.engine.context import StepContext

LINKS = "/decide/"
PUBLIC_URL_VARIABLE = "LEVADA_PUBLIC_URL"
LINK_SECONDS = 30 * 86400
"""For a question with no deadline. Any other's link lasts as long as it does."""
_BASE_URL = re.compile(r"https?://[^\s/?#<>|]+(/[^\s?#<>|]*)?")
_PURPOSE = b"link"
"""Tells a link from all else that is sealed with the store's key."""


class Link(NamedTuple):
    run_id: str
    step: str
    asked_at: float
    """A mended flow may ask anew at the same path, and that is another question."""
    expires_at: float

    def token(self, cipher: Cipher) -> str:
        return urlsafe_b64encode(cipher.seal(_PURPOSE + codec.encode(list(self)))).decode().rstrip("=")

    @classmethod
    def from_token(cls, token: str, cipher: Cipher) -> Self | None:
        """None unless it was made with this key, and is unchanged."""
        try:
            opened = cipher.open(urlsafe_b64decode(f"{token}=="))
        except (ValueError, Failure):
            return None
        return cls(*codec.decode(opened.removeprefix(_PURPOSE))) if opened.startswith(_PURPOSE) else None


async def send_link(step: "StepContext", question: str, until: float | None, notify: Notify, name: str) -> None:
    """Put the question on the disk, and then send its link, unless that has been done or the time is over."""
    run = step.run
    link = Link(run.id, step.question_path, step.started_at, until or run.clock.now() + LINK_SECONDS)
    is_a_test = run.engine.stand_in is not None
    if named("notified", name) in step.notes or link.expires_at <= run.clock.now() or is_a_test:
        return
    url = _public_url() + LINKS + link.token(run.engine.store.cipher)
    # The journal has the step as waiting, so that it can be answered. It is not parked, or the run might be put away.
    step.record_start()
    run.journal.add(entries.PARKED, step.scope.prefix, step.step.id, until, question, 0)
    await step.commit()
    await notify(Notice(run.flow.name, question, url, link.expires_at))
    step.note(named("notified", name), True)


def _public_url() -> str:
    url = os.environ.get(PUBLIC_URL_VARIABLE, "").strip().rstrip("/")
    if not _BASE_URL.fullmatch(url):
        raise Failure(
            f"a notice links to `levada serve`, so set {PUBLIC_URL_VARIABLE} to the address at which people reach "
            "that, such as https://levada.example.com" + (f'; it is "{url}"' if url else ""),
            "invalid_config",
        )
    return url
