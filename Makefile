# Each target does its own set-up: system packages first, then the virtual environment.

VENV ?= .venv
WORKERS ?= 2
BIN := $(VENV)/bin
EXTENSION := vscode-extension
PYTEST := $(BIN)/python -m pytest -n $(WORKERS) --dist worksteal

# Without cached bytecode, each command that a test or benchmark starts would compile the engine.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo test test-all test-full test-newest lint generate vsix bench clean
.NOTPARALLEL:

help:
	@echo "make demo         record a crashing program, and run backward to the cause"
	@echo "make test         the tests"
	@echo "make test-all     also those that need npm, editors or Debian source packages"
	@echo "make test-newest  the tests, on conda-forge's Valgrind and gdb (needs micromamba)"
	@echo "make lint         linters and type checkers"
	@echo "make generate     rewrite the files that are derived from the commands"
	@echo "make vsix         package the VS Code extension as $(EXTENSION)/dist/backslice.vsix"
	@echo "make bench        the benchmarks (options go in BENCH=...)"
	@echo "make clean        remove the virtual environment, and what the tests and the demo built"

demo: packages-run $(VENV)/installed-run
	@PATH="$(abspath $(BIN)):$$PATH" examples/demo.sh

test: packages-test $(VENV)/installed-dev
	$(PYTEST)

test-all: test test-full

test-full: packages-full $(VENV)/installed-dev
	$(PYTEST) -m full

test-newest: packages-test $(VENV)/installed-dev
	newest=$$($(BIN)/python -m tests.support.newest) && PATH="$$newest:$$PATH" $(PYTEST)

lint: packages-run $(VENV)/installed-dev $(EXTENSION)/node_modules/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python scripts/lint_c.py
	cd $(EXTENSION) && npm run --silent lint

generate: $(VENV)/installed-dev
	$(BIN)/python scripts/generate.py

vsix: $(EXTENSION)/node_modules/installed
	cd $(EXTENSION) && npm run --silent package

bench: packages-full $(VENV)/installed-dev
	$(BIN)/python -m benchmarks $(BENCH)

clean:
	rm -rf $(VENV) .cache build $(EXTENSION)/node_modules $(EXTENSION)/dist

packages-%:
	@scripts/system-packages $*

$(EXTENSION)/node_modules/installed: $(EXTENSION)/package-lock.json | packages-node
	cd $(EXTENSION) && npm ci --loglevel=error
	@touch $@

$(BIN)/pip:
	python=$$(scripts/find-python) && "$$python" -m venv $(VENV)

$(VENV)/installed-run: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ $(VENV)/installed-run
