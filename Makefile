PYTHON ?= python$(file < .python-version)
VENV ?= .venv

.PHONY: demo test lint

demo: $(VENV)/.installed
	$(VENV)/bin/taxond demo $(ARGS)

test: $(VENV)/.installed
	$(VENV)/bin/pytest --numprocesses 4 $(ARGS)

lint: $(VENV)/.installed node_modules
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	npm run --silent check

node_modules: package-lock.json
	npm ci --silent
	touch $@

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --editable '.[dev]'
	touch $@
