PYTHON ?= python3
# Three, even on two cores: the tests of serve mostly wait for schedules.
JOBS ?= 3
BIN := .venv/bin

.PHONY: install demo test test-benchmarks lint compiled

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "framesift needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --upgrade pip
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[dev,benchmarks]'
	touch $@

demo: install
	@$(BIN)/framesift demo

# The tests start hundreds of processes, which under PYTHONDONTWRITEBYTECODE would each compile.
compiled: install
	$(BIN)/python -m compileall -q src

test: compiled
	$(BIN)/python -m pytest --numprocesses=$(JOBS) --ignore=tests/test_benchmarks.py

test-benchmarks: compiled
	$(BIN)/python -m pytest --numprocesses=$(JOBS) tests/test_benchmarks.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
