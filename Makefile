PYTHON ?= python$(shell cat .python-version)
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo models test lint notebooks refresh-notebooks

demo: .venv/with-base
	$(BIN)/dgaze-st demo --out runs/demo

# The face mesh's files, from Google's wheel: for a machine that reaches a package index, but not Google.
models: .venv/with-base
	$(BIN)/python -m dgaze_st.vision.face_models

test: .venv/with-test models
	$(BIN)/python -m pytest

lint: .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

notebooks: .venv/with-notebooks
	$(BIN)/jupyter lab notebooks

refresh-notebooks: .venv/with-test models
	$(BIN)/python tests/test_notebooks.py

# A venv of another Python cannot be upgraded in place.
.venv/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear .venv

.venv/with-base: setup.cfg .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/with-%: .venv/with-base
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
