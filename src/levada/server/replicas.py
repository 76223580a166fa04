"""Servers that share a PostgreSQL store: what they must agree on."""

import logging
import os
from hashlib import sha256
from pathlib import Path

from levada.problems import Failure, Invalid
from levada.store.secrets import KEY_VARIABLE
from levada.store.store import Store

_NO_FLOW, _PREFIX = "", "server:"
_ARTIFACTS = "LEVADA_ARTIFACTS_URL"

log = logging.getLogger("levada.server")


def join_replicas(store: Store, folder: Path, token: str) -> None:
    """Raises `Invalid` if a live server has settings with which the two could not stand in for each other."""
    artifacts = os.environ.get(_ARTIFACTS, "").rstrip("/")
    mine = {"folder": str(folder), "token": store.cipher.seal(_hash(token)), "artifacts": _hash(artifacts)}
    # The mark comes first, so that of two which start at once at least one sees the other.
    store.marks.set(_NO_FLOW, _PREFIX + store.owners.me, mine)
    is_apart = False
    for mark, theirs in store.marks.starting_with(_NO_FLOW, _PREFIX).items():
        owner = mark.removeprefix(_PREFIX)
        if not store.owners.is_alive(owner):
            store.marks.set(_NO_FLOW, mark, None)
            continue
        try:
            their_token = store.cipher.open(theirs["token"])
        except Failure:
            raise _disagreement("encryption key", KEY_VARIABLE) from None
        if theirs["folder"] == mine["folder"]:
            if their_token != _hash(token):
                raise _disagreement("token", "LEVADA_TOKEN")
            if theirs["artifacts"] != mine["artifacts"]:
                raise _disagreement("place for tables and large values", _ARTIFACTS)
            is_apart |= not store.owners.shares_home(owner)
    if is_apart and not artifacts:
        log.warning(
            "another server of this folder has a LEVADA_HOME of its own, so runs that hold tables or large values "
            "cannot move between the two; give both the same %s",
            _ARTIFACTS,
        )


def _hash(text: str) -> bytes:
    return sha256(os.fsencode(text)).digest()


def _disagreement(what: str, variable: str) -> Invalid:
    return Invalid(
        f"a server that is running on this database has another {what}; "
        f"give them all the same {variable}, or stop them all to change it"
    )
