# Each target first sets up .venv. All it needs is Python 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
READY = $(VENV)/.ready

.PHONY: demo test test-levels lint bench bench-real soak test-aarch64 test-windows test-oldest test-pythons

demo: $(READY)
	$(BIN)/clpy run -- $(BIN)/python examples/demo.py

test: $(READY)
	$(BIN)/pytest -n 2

# The tests that depend most on the instruction set, at each level of x86-64 that this CPU runs.
LEVELS = $(shell $(BIN)/python -c 'from clpy_runtime._toolchain import cpu; print(*cpu.levels())')
LEVEL_TESTS = tests/kernels/test_divergence.py \
	$(foreach name,conversions floating_point collectives,tests/builtins/test_$(name).py)

test-levels: $(READY)
	set -e; for level in $(LEVELS); do echo $$level; CLPY_CPU=$$level $(BIN)/pytest -q $(LEVEL_TESTS); done

lint: $(READY)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/windows --exclude system/linux/
	$(BIN)/lint-imports

bench: $(READY)
	bash benchmarks/run.sh $(BIN) build/bench

# `python -m benchmarks.real --help` lists the OPTIONS.
bench-real: $(READY)
	$(BIN)/pip install --quiet --editable '.[bench]'
	bash benchmarks/run.sh $(BIN) build/bench real $(OPTIONS)

soak: $(READY)
	$(BIN)/clpy run -- $(BIN)/python tools/soak.py

test-aarch64: $(READY)
	tools/aarch64.sh $(BIN)/python

test-windows: $(READY)
	tools/windows.sh $(BIN)/python

test-oldest: $(READY)
	tools/oldest.sh $(BIN)/python build/oldest

test-pythons: $(READY)
	tools/pythons.sh $(BIN)/python build/pythons

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
