PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TESTS ?=
PYTEST := $(BIN)/python -m pytest -q -n auto --dist worksteal

.PHONY: install demo test test-all test-oldest lint lock bench bench-verdicts bench-planted fuzz

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -r requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

# The demo needs the product alone, so it has an environment of its own without the developers' tools.
.demo/installed: pyproject.toml requirements.lock
	@echo "Installing autocode into .demo, which takes about half a minute."
	$(PYTHON) -m venv .demo
	.demo/bin/python -m pip install --disable-pip-version-check -c requirements.lock --editable . | grep -E '^(Collecting|Successfully installed)' | cut -c1-60
	.demo/bin/autocode --version
	touch $@

demo: .demo/installed
	@PATH="$(abspath .demo/bin):$$PATH" bash fixtures/demo/run.sh

test: install
	$(PYTEST) -m "quick or not (e2e or runners or agents or packaging)" $(TESTS)

test-all: install
	$(PYTEST) --durations=20 $(TESTS)

# The quick tests, with each dependency at the lowest version that pyproject.toml allows.
test-oldest: install
	$(BIN)/uv venv -q --clear --python $(BIN)/python .tools/oldest
	$(BIN)/uv pip install -q --python .tools/oldest --resolution lowest-direct --editable '.[cluster]'
	$(BIN)/uv pip install -q --python .tools/oldest hypothesis pytest pytest-xdist
	$(MAKE) test PYTEST=".tools/oldest/bin/python -m pytest -q -n auto"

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

bench-planted: install
	$(BIN)/python -m benchmarks.planted

fuzz: install
	$(BIN)/python -m pip install --quiet atheris
	$(BIN)/python -m benchmarks.fuzz
