# Each target does its own set-up, in .venv. It takes Python 3.11 or later.
.DELETE_ON_ERROR:
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test benchmark lint docs check-installs window-libraries

## Track a generated heart, in a window if there is a screen.
demo: $(VENV)/.with-gui
	@sh scripts/window-libraries.sh demo
	$(BIN)/cinetrack demo

## Tests that need real data look for it in $CINETRACK_DATA, and are skipped without it.
test: $(VENV)/.with-dev window-libraries
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4

## Accuracy and time beside the peers, on the data in $CINETRACK_DATA.
benchmark: $(VENV)/.with-dev window-libraries
	$(BIN)/python -m benchmarks

lint: $(VENV)/.with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

## Write the two reference pages from the code.
docs: $(VENV)/.with-dev
	$(BIN)/python scripts/parameter_reference.py > docs/parameters.md
	$(BIN)/python scripts/python_reference.py > docs/python.md

## Build the package and try it in new environments. This is slow.
check-installs: $(BIN)/uv window-libraries
	$(BIN)/python scripts/check_installs.py

window-libraries:
	@sh scripts/window-libraries.sh test

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"This needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv

# uv is much the faster, but only pip follows pip's own settings, such as a mirror.
$(VENV)/.with-%: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --editable '.[$*]' \
		|| $(BIN)/python -m pip install --quiet --editable '.[$*]'
	@$(BIN)/python -m compileall -q src
	@touch $@
