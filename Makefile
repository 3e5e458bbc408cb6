# Everything is installed into .venv. No target touches TUTEE_HOME, where people's work is kept.
VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
KIND ?= slots
# With EXTRAS=dev,tune the tests of fine-tuning run too. They need torch, which takes some gigabytes.
EXTRAS ?= dev
BIN := .venv/bin
SOURCES := ml_backend service tasks

.PHONY: demo install test lint acceptance benchmarks reference constraints clean

demo: .venv/installed
	@exec $(BIN)/tutee demo "$$KIND" $${DATA:+--data "$$DATA"} $${LABELS:+--labels "$$LABELS"} \
		$${ENCODING:+--encoding "$$ENCODING"}
demo: export KIND := $(KIND)

install: .venv/installed

test: .venv/installed-$(EXTRAS)
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

lint: .venv/installed-$(EXTRAS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

acceptance: .venv/installed-dev,tune
	$(BIN)/pytest -m acceptance --timeout 7200

benchmarks: .venv/installed-dev,tune
	$(BIN)/python -m benchmarks

reference: .venv/installed
	$(BIN)/python docs/make_reference.py

constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --upgrade --python-version $(VERSION) --all-extras --no-header --no-annotate \
		pyproject.toml --output-file constraints.txt

clean:
	rm -rf .venv dist artifacts .mypy_cache .ruff_cache .pytest_cache .hypothesis .import_linter_cache

$(BIN)/uv:
	@command -v $(PYTHON) >/dev/null || { echo "tutee needs Python $(VERSION). Install it, or name it: make PYTHON=/path/to/python"; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt --editable .
	$(BIN)/python -m compileall -q $(SOURCES)
	@touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt --editable '.[$*]'
	$(BIN)/python -m compileall -q $(SOURCES)
	@touch $@
