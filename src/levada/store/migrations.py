"""The store's tables. A migration that has been released is never edited; a change is a new one at the end."""

from levada.problems import Failure

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE flows (
            digest TEXT PRIMARY KEY,
            name TEXT NOT NULL,
            path TEXT NOT NULL,
            text TEXT NOT NULL,
            steps TEXT NOT NULL
        )""",
        """CREATE TABLE runs (
            id TEXT PRIMARY KEY,
            flow TEXT NOT NULL,
            digest TEXT NOT NULL,
            parent TEXT,
            created_at REAL NOT NULL,
            status TEXT NOT NULL,
            owner TEXT,
            wake_at REAL,
            ended_at REAL,
            error TEXT
        ) WITHOUT ROWID""",
        "CREATE INDEX open_runs ON runs (flow, id) WHERE ended_at IS NULL",
        "CREATE INDEX child_runs ON runs (parent) WHERE parent IS NOT NULL",
        """CREATE TABLE journal (
            run TEXT NOT NULL,
            position INTEGER NOT NULL,
            entries BLOB,
            file TEXT,
            PRIMARY KEY (run, position)
        ) WITHOUT ROWID""",
        """CREATE TABLE signals (
            run TEXT NOT NULL,
            step TEXT NOT NULL,
            value BLOB NOT NULL,
            PRIMARY KEY (run, step)
        )""",
        """CREATE TABLE state (
            flow TEXT NOT NULL,
            name TEXT NOT NULL,
            value BLOB NOT NULL,
            PRIMARY KEY (flow, name)
        )""",
        "CREATE TABLE secrets (name TEXT PRIMARY KEY, value BLOB NOT NULL)",
    ),
    (
        "ALTER TABLE runs ADD COLUMN once TEXT",
        "CREATE UNIQUE INDEX runs_once ON runs (flow, once) WHERE once IS NOT NULL",
        "DROP INDEX open_runs",
        "CREATE INDEX open_runs ON runs (status, flow, id) WHERE ended_at IS NULL",
        "CREATE INDEX unsuccessful_runs ON runs (status, id) WHERE status IN ('failed', 'cancelled')",
        "CREATE INDEX runs_by_digest ON runs (digest, id)",
        "CREATE INDEX due_runs ON runs (wake_at) WHERE wake_at IS NOT NULL",
        """CREATE TABLE marks (
            flow TEXT NOT NULL,
            name TEXT NOT NULL,
            value BLOB NOT NULL,
            PRIMARY KEY (flow, name)
        )""",
    ),
    ("CREATE INDEX waiting_runs ON runs (status, id) WHERE status = 'waiting'",),
    (
        "CREATE TABLE packages (digest TEXT PRIMARY KEY, content BLOB NOT NULL)",
        """CREATE TABLE flow_packages (
            flow TEXT NOT NULL,
            name TEXT NOT NULL,
            package TEXT NOT NULL,
            PRIMARY KEY (flow, name)
        )""",
    ),
    (
        "ALTER TABLE runs ADD COLUMN questions INTEGER",
        "CREATE INDEX asking_runs ON runs (status, id) WHERE status = 'waiting' AND coalesce(questions, 1) > 0",
    ),
)


def pending(version: int, store: str) -> list[str]:
    """The statements that bring a store up to date, in SQLite's dialect."""
    if version > len(MIGRATIONS):
        raise Failure(f"{store} was written by a newer Levada; upgrade this one", "store_error")
    return [statement for statements in MIGRATIONS[version:] for statement in statements]
