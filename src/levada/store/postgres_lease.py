"""A process's lease on its runs. PostgreSQL notes when it last heard each connection, so only its clock counts.

Every statement renews the lease, and so no process commits while it looks dead.
"""

import os
import threading
from contextlib import suppress
from hashlib import blake2b

import psycopg

from levada.node.setting_types import parse_duration
from levada.problems import Failure
from levada.store.postgres_link import Link

DEFAULT_LEASE = "30s"
SHORTEST_SECONDS, LONGEST_SECONDS = 1, 3600
RENEWALS = 5
"""In the time of one lease."""

_LENGTH = int.from_bytes(b"leas")
# It is null for an owner that has no connection. One whose lease cannot be seen holds it while it is connected.
HOLDS_LEASE = f"""
    WITH locks AS MATERIALIZED (SELECT pid, classid, objid, objsubid FROM pg_locks WHERE locktype = 'advisory')
    SELECT bool_or(coalesce(state_change + length.objid::int8 * interval '1 ms' > statement_timestamp(), true))
    FROM locks AS owner
    LEFT JOIN locks AS length ON length.pid = owner.pid AND length.classid = {_LENGTH} AND length.objsubid = 2
    LEFT JOIN pg_stat_activity AS activity ON activity.pid = owner.pid
    WHERE (owner.classid::int8 << 32 | owner.objid::int8) = ?
"""


def lease_seconds() -> float:
    text = os.environ.get("LEVADA_LEASE") or DEFAULT_LEASE
    seconds = parse_duration(text)
    if seconds is None or not SHORTEST_SECONDS <= seconds <= LONGEST_SECONDS:
        raise Failure(f'LEVADA_LEASE must be a duration from 1s to 1h, such as 30s, not "{text}"', "invalid_config")
    return seconds


def presence(owner: str) -> int:
    return int.from_bytes(blake2b(owner.encode(), digest_size=8).digest()) >> 1


def introduction(owner: str, seconds: float) -> str:
    """A statement that takes two locks, by which others see whose connection this is and how long its lease is."""
    length = f"{_LENGTH}, {round(seconds * 1000)}"
    return f"SELECT pg_advisory_lock_shared({presence(owner)}), pg_advisory_lock_shared({length})"


def keep_renewing(link: Link, seconds: float, closed: threading.Event) -> None:
    """For a thread and a connection of its own, which neither a busy event loop nor a slow statement holds up."""
    while not closed.wait(seconds / RENEWALS):
        with link.lock, suppress(psycopg.Error):
            link.attempt(lambda session: session.execute("SELECT 1"))
