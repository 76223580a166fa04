# Each target sets up what it needs in .venv, from Python and make alone.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python

.PHONY: run test lint docs bench pin containers postgresql

run: .venv/installed  ## Run an example flow
	$(BIN)/levada run examples/revenue/revenue.yaml

test: lint containers postgresql  ## Lint, type-check and test
	$(BIN)/pytest --numprocesses auto

containers:  ## As root on Debian, install what the container tests need; elsewhere they skip without it
	@if ! (command -v podman && command -v runc && dpkg -s busybox-static) >/dev/null 2>&1 \
		&& [ "$$(id -u)" = 0 ] && [ -f /etc/debian_version ]; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive \
			apt-get install -qq --no-install-recommends podman runc busybox-static; \
	fi

postgresql:  ## As root on Debian, install the server that the store's tests start; elsewhere they skip without it
	@if ! (command -v initdb || ls /usr/lib/postgresql/*/bin/initdb) >/dev/null 2>&1 \
		&& [ "$$(id -u)" = 0 ] && [ -f /etc/debian_version ]; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends postgresql; \
	fi

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy --config-file benchmarks/mypy.ini
	$(BIN)/lint-imports --no-cache

docs: .venv/installed-dev  ## Write the node reference and the factories' stub again
	$(BIN)/levada nodes list --format markdown > docs/nodes.md
	stub=$$($(BIN)/python -m levada.sdk.stub) && printf '%s\n' "$$stub" > src/levada/nodes/__init__.pyi

bench: .venv/installed-dev  ## Measure beside the peers; ROWS="csv startup" picks some
	$(BIN)/python -m benchmarks $(ROWS)

pin: $(BIN)/uv  ## Pin the dependencies again, after a change to pyproject.toml
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev pyproject.toml --output-file requirements-dev.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv==0.14.0

.venv/installed: pyproject.toml requirements-dev.txt | $(BIN)/uv
	$(INSTALL) --constraints requirements-dev.txt --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --requirements requirements-dev.txt
	touch $@
