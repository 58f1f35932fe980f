PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile
OUT ?= runs/harvest-first
# uv is much faster than pip, but does not read pip's settings, such as a mirror.
INSTALL = $(if $(shell $(BIN)/pip config list | grep -E '\.(index-url|no-index)='),\
	$(BIN)/pip install --quiet --disable-pip-version-check,\
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python)

.PHONY: setup study test test-slow test-long lint docs

setup: .venv/.ready
	@$(MAKE) --no-print-directory .venv/.meltingpot || \
		echo "Melting Pot was not set up. Without one, Normative Harvest still runs, on JAX alone."

study: setup
	$(BIN)/normpot study harvest-first --out "$(OUT)"

test: .venv/.ready-to-develop
	$(PYTEST) -m "not slow and not long"

test-slow: .venv/.ready-to-develop
	$(PYTEST) -m "slow and not long"

test-long: .venv/.ready-to-develop
	$(PYTEST) -m long

lint: .venv/.ready-to-develop
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	luacheck normpot examples

# The site has the repository's layout, so that a link works in both.
docs: .venv/.ready-to-develop
	rm -rf build/manual && mkdir -p build/manual
	cp -R README.md CHANGELOG.md docs examples build/manual
	$(BIN)/zensical build --strict --clean

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("normpot needs Python 3.11 or later; try: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv

.venv/.ready: pyproject.toml | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

.venv/.meltingpot: .venv/.ready
	$(BIN)/normpot install-meltingpot
	touch $@

.venv/.ready-to-develop: .venv/.meltingpot
	$(INSTALL) --editable '.[dev]'
	touch $@
