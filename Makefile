PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo test lint notebooks

demo: .venv/with-base
	$(BIN)/dgaze-st demo --out runs/demo

test: .venv/with-test
	$(BIN)/python -m pytest

lint: .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

notebooks: .venv/with-notebooks
	$(BIN)/jupyter lab notebooks

.venv/with-base: setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/with-%: .venv/with-base
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
