PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# An older wheel is better than the newest source, which would need a compiler.
INSTALL := install --quiet --prefer-binary
# The tests start many processes, and each would compile every module that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-heavy lint lint-scripts install-all

demo: $(VENV)/.local
	$(BIN)/logitext classify examples/forum.lt examples/messages.csv --model local:quick

test: $(VENV)/.dev
	$(BIN)/pytest --ignore tests/heavy --numprocesses auto --maxprocesses 4 --dist loadfile

# The tests that need large installs: Chromium, Ray, PyTorch, LiteLLM and the quick judge.
test-heavy: $(VENV)/.dev $(VENV)/.reference $(VENV)/.ray $(VENV)/gateways/.installed
	LOGITEXT_TEST_GATEWAYS=$(VENV)/gateways $(BIN)/pytest tests/heavy --numprocesses 2 --dist loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# ESLint and TypeScript check the workbench's scripts. Only this target needs Node.
lint-scripts:
	npm install --no-package-lock --no-audit --no-fund --loglevel error
	npm run --silent lint

# What all the targets above need. One run of pip is quicker than one for each extra, and Python
# compiles the few modules that are used sooner than pip compiles them all.
install-all: INSTALL += --no-compile
install-all: $(VENV)/.dev,reference,ray $(VENV)/gateways/.installed
	@touch $(VENV)/.dev $(VENV)/.reference $(VENV)/.ray

# Each of these files records that the extra of its name is installed.
$(VENV)/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip $(INSTALL) --editable ".[$*]"
	@touch $@

# LiteLLM pins its own versions of our dependencies, so it gets an environment of its own.
$(VENV)/gateways/.installed: | $(BIN)/pip
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip $(INSTALL) "litellm[proxy]==1.108.36" openai-agents==0.30.0
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Logitext needs Python 3.11 or later: run make with PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
