import sqlite3
from pathlib import Path

from levada import Extractor, Loader

FOLDER = Path(__file__).parent


class Lines(Extractor):
    def extract(self):
        with open(FOLDER / "access.txt") as log:
            yield from log


def parse(line):
    id, path, status, *tags = line.split()
    return {"id": id, "path": path, "status": int(status), "tags": tags}


class Save(Loader):
    def start(self):
        (FOLDER / "out").mkdir(exist_ok=True)
        self.database = sqlite3.connect(FOLDER / "out" / "errors.db")
        self.database.execute("create table if not exists errors (id primary key, path, status)")

    def load(self, bulk):
        # After a crash a bulk may come again, and then replaces itself.
        with self.database:
            self.database.executemany("insert or replace into errors values (:id, :path, :status)", bulk)

    def finalize(self):
        self.database.close()
