"""Where the files of runs and of state are kept: under LEVADA_HOME, or at LEVADA_ARTIFACTS_URL."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from levada.data import codec
from levada.data.home import default_home
from levada.data.mirror import cache_root, require_libraries
from levada.problems import Failure
from levada.store.database import Database

_BUCKET_URL = re.compile(r"(s3|gs|az)://\w[\w.-]*(/(?!\.\.?(/|$))[\w.=-]+)*", re.ASCII)
_LONGEST_NAME = 255
_GET_ID = "SELECT value FROM marks WHERE flow = '' AND name = 'artifacts'"
_SET_ID = "INSERT INTO marks VALUES ('', 'artifacts', ?) ON CONFLICT DO NOTHING"


def artifacts_url_for(home: str | os.PathLike[str]) -> str | None:
    """The setting goes with LEVADA_HOME. A throw-away store elsewhere, as of a flow's test, keeps its own files."""
    url = os.environ.get("LEVADA_ARTIFACTS_URL")
    return url if url and Path(home) == Path(default_home()) else None


def artifacts_root(url: str, home: Path, database: Database) -> Path:
    """The folder to work in. Asks nothing of an object store."""
    if "://" not in url or url.startswith("file://"):
        return _shared_folder(url, _own_name(database))
    from levada.data.cache import most_bytes

    if not _BUCKET_URL.fullmatch(url.rstrip("/")):
        raise _malformed()
    require_libraries(url)
    most_bytes()
    root = cache_root(home, f"{url.rstrip('/')}/{_own_name(database)}")
    if len(root.name) > _LONGEST_NAME:
        raise Failure("LEVADA_ARTIFACTS_URL is too long; give it a shorter prefix", "store_error")
    return root


def _shared_folder(url: str, name: str) -> Path:
    if url.startswith("file://") and not url.startswith("file:///"):
        raise _malformed()
    folder = Path(unquote(urlsplit(url).path) if url.startswith("file://") else url).expanduser()
    if not folder.is_absolute():
        raise _malformed()
    try:
        (folder / name).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        message = f"no folder can be made in {folder}: {error.strerror}; point LEVADA_ARTIFACTS_URL elsewhere"
        raise Failure(message, "store_error") from None
    return folder / name


def _own_name(database: Database) -> str:
    """Each database has a folder of its own there, as pruning removes the files that it does not know."""
    if not database.read(_GET_ID):
        database.write(lambda connection: connection.execute(_SET_ID, (codec.encode(os.urandom(6).hex()),)))
    return str(codec.decode(database.read(_GET_ID)[0][0]))


def _malformed() -> Failure:
    """Does not quote it, as it may hold a password."""
    forms = "a folder's full path, or an address such as s3://bucket/prefix, gs://bucket or az://container"
    return Failure(f"LEVADA_ARTIFACTS_URL must be {forms}, with no login, query or spaces in it", "store_error")
