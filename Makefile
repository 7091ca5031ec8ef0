# Each target first sets up .venv. All it needs is Python 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
READY = $(VENV)/.ready

.PHONY: demo test lint bench soak test-aarch64

demo: $(READY)
	$(BIN)/clpy run -- $(BIN)/python examples/demo.py

test: $(READY)
	$(BIN)/pytest -n 2

lint: $(READY)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	bash benchmarks/run.sh $(BIN) build/bench

soak: $(READY)
	$(BIN)/clpy run -- $(BIN)/python tools/soak.py

test-aarch64: $(READY)
	tools/aarch64.sh $(BIN)/python

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
