# Every target builds its own environment in .venv, at the versions in requirements.lock.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraints requirements.lock
EXTRAS := onnx,dask

.PHONY: demo test lint docs bench-env lock

demo: .venv/.runtime
	$(BIN)/quadlearn demo

test: .venv/.test
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.docs
	$(BIN)/zensical build --clean --strict

bench-env: .venv/.test .venv/.bench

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
