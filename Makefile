# Each target sets up what it needs in .venv, from Python and make alone.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python
SERVICES := $(patsubst tests/services/install/%.sh,.services/%/installed,$(wildcard tests/services/install/*.sh))

BUNDLE := src/levada/server/bundle/index.html

.PHONY: run serve test lint canvas lint-canvas docs fuzz bench pin services debian

run: .venv/installed  ## Run an example flow
	$(BIN)/levada run examples/revenue/revenue.yaml

serve: .venv/installed canvas  ## Open the examples in the canvas
	$(BIN)/levada serve examples/served

test:  ## Lint, type-check and test
	$(MAKE) --no-print-directory --jobs 4 --output-sync lint services canvas lint-canvas
	$(BIN)/pytest --numprocesses auto

services: debian $(SERVICES)  ## Install the servers that the tests start. Outside CI, tests skip without theirs

debian:
	@packages=$$(cat tests/services/debian.txt); \
	if [ "$$(id -u)" = 0 ] && [ -f /etc/debian_version ] && ! dpkg -s $$packages >/dev/null 2>&1; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive \
			apt-get install -qq --no-install-recommends $$packages >/dev/null; \
	fi

.services/%/installed: tests/services/install/%.sh | debian .venv/installed-dev
	rm -rf $(@D) && mkdir -p $(@D)
	(cd $(@D) && PATH="$(CURDIR)/$(BIN):$$PATH" bash -euo pipefail $(CURDIR)/$<) && touch $@ \
		|| { echo "$* could not be installed"; [ "$$CI" != true ]; }

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy --config-file benchmarks/mypy.ini
	$(BIN)/lint-imports --no-cache

canvas: $(BUNDLE)  ## Build the canvas

$(BUNDLE): web/node_modules/.installed $(shell find web/src -type f) web/index.html web/vite.config.ts
	cd web && npm run --silent build -- --logLevel warn

lint-canvas: web/node_modules/.installed
	cd web && npm run --silent lint && npm test --silent

web/node_modules/.installed: web/package-lock.json
	cd web && npm ci --silent
	touch $@

docs: .venv/installed-dev  ## Write the node reference and the factories' stub again
	LEVADA_HOME=.venv/no-packages $(BIN)/levada nodes list --format markdown > docs/nodes.md
	stub=$$($(BIN)/python -m levada.sdk.stub) && printf '%s\n' "$$stub" > src/levada/nodes/__init__.pyi

fuzz: .venv/installed-dev  ## Fuzz the parsers, for a minute each
	cd tests && ../$(BIN)/python -m fuzz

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
