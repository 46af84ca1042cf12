PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TESTS ?=

.PHONY: install demo test lint lock bench bench-verdicts fuzz

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -r requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

demo: install
	@PATH="$(abspath $(BIN)):$$PATH" bash fixtures/demo/run.sh

test: install
	$(BIN)/python -m pytest -q -n auto --dist worksteal $(TESTS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

lock: install
	$(BIN)/uv pip compile -q pyproject.toml --extra dev --extra cluster --universal --python-version 3.11 --no-header --no-annotate -o requirements.lock

bench: install
	$(BIN)/python -m benchmarks.speed

bench-verdicts: install
	$(BIN)/python -m benchmarks.verdicts

fuzz: install
	$(BIN)/python -m pip install --quiet atheris
	$(BIN)/python -m benchmarks.fuzz
