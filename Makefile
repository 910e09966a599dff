PYTHON ?= python3
BIN := .venv/bin

.PHONY: learn test lint benchmarks

learn: .venv/.product
	$(BIN)/phantompuck learn

test: .venv/.tools
	$(BIN)/pytest $(ARGS)

lint: .venv/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Start-up is timed, and an environment may forbid Python to cache its bytecode.
benchmarks: .venv/.tools
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m benchmarks $(ARGS)

.venv/.product: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.tools: .venv/.product
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
