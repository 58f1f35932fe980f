PYTHON ?= python3
BIN := .venv/bin
OUT ?= runs/harvest-quick

.PHONY: setup study test lint

setup: .venv/.ready

study: .venv/.ready
	$(BIN)/normpot study harvest-quick --out "$(OUT)"

test: .venv/.ready-to-develop
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/.ready-to-develop
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	luacheck normpot

.venv/.ready: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("normpot needs Python 3.11 or later; try: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable .
	$(BIN)/normpot install-meltingpot
	touch $@

.venv/.ready-to-develop: .venv/.ready
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[dev]'
	touch $@
