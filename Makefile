PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n auto --maxprocesses 4 --dist loadgroup --no-loadscope-reorder

.PHONY: setup java seaweedfs demo compiled test test-deployment lint pins airflow studies bench wheel

setup: .venv/.installed

# Only Spark needs it.
java: setup
	@sh scripts/ensure_java.sh

# The S3 server of the deployment tests.
seaweedfs:
	@command -v weed >/dev/null || test -x .seaweedfs/bin/weed || \
		"$$(command -v micromamba || command -v conda || echo micromamba)" create --quiet --yes \
		--prefix "$(CURDIR)/.seaweedfs" --override-channels --channel conda-forge seaweedfs

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv -c constraints.txt -e '.[airflow,dev]'
	touch $@

demo: setup
	$(BIN)/scorehouse demo

# Tests start many processes, and where Python is told to write no bytecode each would compile the source anew.
compiled: java
	$(BIN)/python -m compileall -q credit_models dags expectations jobs

test: compiled
	$(PYTEST) -m "not deployment"

test-deployment: compiled
	$(PYTEST) -m deployment tests/dags tests/jobs

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

wheel: setup
	sh scripts/check_wheel.sh

airflow: java
	$(BIN)/python scripts/local_airflow.py

studies: java
	$(BIN)/python -m benchmarks.studies

bench: compiled
	$(BIN)/uv pip install --quiet --python .venv -c constraints.txt -e '.[airflow,bench]'
	$(BIN)/python -m benchmarks.speed

# Rewrites constraints.txt after a change to the dependencies, keeping the pins that still fit.
pins:
	$(BIN)/uv pip compile --quiet pyproject.toml --extra airflow --extra dev --extra bench --universal \
		--python-version 3.11 --no-header --no-annotate -o constraints.txt
