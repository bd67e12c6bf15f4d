# Each target makes the virtual environment that it needs.
PYTHON ?= python3
VENV ?= .venv
# Extra requirements, such as an SDK version to test against.
WITH ?=
BIN := $(VENV)/bin

.PHONY: demo test lint browser live backends backends-install e2e

demo: $(VENV)/.core
	$(BIN)/otel-evidence demo

test: $(VENV)/.test
	$(BIN)/python -m pytest

lint: $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs Chromium.
browser: $(VENV)/.test $(VENV)/.browser
	$(BIN)/python -m pytest tests/browser

# Frameworks pin the SDK, so they get an environment of their own.
live: .venv-live/.live
	.venv-live/bin/python -m pytest tests/live

# The real Phoenix server, and Langfuse's SDK against a stand-in.
backends: backends-install
	.venv-backends/bin/python -m pytest tests/backends

backends-install: .venv-backends/.backends .venv-phoenix/.server

# Needs micromamba, Hugging Face, Go, Java, Maven, Node and apt-get. Servers are built or unpacked in ~/.cache/otel-evidence.
e2e: $(VENV)/.test
	$(BIN)/python -m pytest tests/e2e

.PRECIOUS: %/bin/python
%/bin/python:
	$(PYTHON) -m venv $*

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable . $(WITH)
	touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.browser: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]" $(WITH)
	touch $@

.venv-live/.live: pyproject.toml tests/live/requirements.txt | .venv-live/bin/python
	.venv-live/bin/python -m pip install --quiet --editable . pytest --requirement tests/live/requirements.txt
	touch $@

.venv-backends/.backends: pyproject.toml tests/backends/requirements.txt | .venv-backends/bin/python
	.venv-backends/bin/python -m pip install --quiet --no-compile --editable . pytest --requirement tests/backends/requirements.txt
	touch $@

.venv-phoenix/.server: tests/backends/phoenix-server.txt | .venv-phoenix/bin/python
	.venv-phoenix/bin/python -m pip install --quiet --no-compile --requirement $<
	# Compiles only what the server imports, so that it starts sooner.
	PHOENIX_TELEMETRY_ENABLED=false PHOENIX_WORKING_DIR=$(CURDIR)/.venv-phoenix/data .venv-phoenix/bin/python -c 'import phoenix.server.main'
	touch $@
