# Every target builds its own environment in .venv, at the versions in requirements.lock.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraints requirements.lock
EXTRAS := onnx,dask
PYTEST := pytest -q -n auto --maxprocesses 4 --dist worksteal
OLDEST_PYTHON ?= python3.11
NEWEST_PYTHON ?= python3.13

.PHONY: demo test lint docs check-install test-oldest test-newest bench-env bench lock

demo: .venv/.runtime
	$(BIN)/quadlearn demo

test: .venv/.test
	$(BIN)/$(PYTEST)

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.docs
	$(BIN)/zensical build --clean --strict

check-install: $(BIN)/uv
	.ci/check-install $(abspath $(BIN))

# These two ignore the lock file. The first takes the floors that pyproject.toml declares.
test-oldest: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(OLDEST_PYTHON) .venv-oldest
	$(BIN)/uv pip install --quiet --python .venv-oldest --resolution lowest-direct \
		--editable ".[$(EXTRAS)]" --group test
	.venv-oldest/bin/$(PYTEST)

test-newest: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(NEWEST_PYTHON) .venv-newest
	$(BIN)/uv pip install --quiet --python .venv-newest --editable ".[$(EXTRAS)]" --group test
	.venv-newest/bin/$(PYTEST)

bench-env: .venv/.test .venv/.bench

# DATA and TABLES are the folders that docs/benchmarks.md describes.
bench: bench-env
	$(BIN)/python -m benchmarks.suite --data $(DATA) --tables $(TABLES) $(BENCH)

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate --no-header \
		--all-extras --group test --group lint --group docs --group bench pyproject.toml -o requirements.lock

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/.runtime: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --editable .
	@touch $@

.venv/.%: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --editable ".[$(EXTRAS)]" --group $*
	@touch $@
