import json
from urllib.parse import urlsplit

import pytest
from services.cutting import relay_to

import levada


class Shop:
    """An empty database, which flows reach as `secret:shop`."""

    def __init__(self, server, url, folder):
        self.server, self.url, self.address, self._folder = server, url, urlsplit(url), folder

    def __call__(self, sql):
        return self.server.execute(sql, self.url)

    def flow(self, steps, **keys):
        (self._folder / "flow.json").write_text(json.dumps({"steps": steps, **keys}))
        return levada.load(self._folder / "flow.json")

    def step(self, type, config, **keys):
        return {"type": type, "config": {"connection_ref": "secret:shop", **config}, **keys}

    def read(self, query, input=None, keys=None, **config):
        step = self.step("postgres_reader", {"query": query, **config}, **keys or {})
        return self.flow({"read": step}, output="{{ read }}").run(input)

    def rows(self, *arguments, **config):
        run = self.read(*arguments, **config)
        run.raise_for_status()
        return list(run.output)

    def write(self, rows, table="items", keys=None, **config):
        step = self.step("postgres_writer", {"table": table, **config}, **{"from": "trigger"} | (keys or {}))
        return self.flow({"write": step}, output="{{ write }}").run(rows)

    def busy(self):
        """The statements that Levada has running."""
        mine = "datname = current_database() AND application_name = 'levada' AND state = 'active'"
        return self(f"SELECT query FROM pg_stat_activity WHERE {mine}")


@pytest.fixture(scope="session")
def shop_url(postgres):
    with postgres.database() as url:
        yield url


@pytest.fixture
def shop(postgres, shop_url, tmp_path, monkeypatch):
    monkeypatch.setenv("LEVADA_SECRET_SHOP", shop_url)
    postgres.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public", shop_url)
    return Shop(postgres, shop_url, tmp_path)


@pytest.fixture
def relay(shop, monkeypatch):
    """Flows reach the database through it."""
    with relay_to(shop.address.port) as relay:
        monkeypatch.setenv("LEVADA_SECRET_SHOP", shop.url.replace(f":{shop.address.port}/", f":{relay.port}/"))
        yield relay
