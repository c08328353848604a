PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The matrices are small, and the tests already use every core.
export OPENBLAS_NUM_THREADS = 1

.PHONY: example test test-lowest lint docs tools benchmark

example: $(VENV)/.core
	$(BIN)/certlogit firth examples/endometrial.csv "HG ~ NV + PI + EH" --certificate fit.json
	$(BIN)/certlogit verify fit.json

test: $(VENV)/.test
	$(BIN)/pytest -q -n auto

# The tests, with the oldest release that pyproject.toml allows of each dependency.
test-lowest: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(VENV)/lowest
	$(BIN)/uv pip install --quiet --python $(VENV)/lowest --resolution lowest-direct --only-binary :all: --editable ".[test]"
	$(VENV)/lowest/bin/pytest -q -n auto

lint: $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual as a site, from scratch, so that a broken link or anchor fails every time.
docs: $(VENV)/.docs
	rm -rf site docs/api
	$(BIN)/sphinx-build --quiet --fail-on-warning docs site

# Install at once what the checks need, so that they can then run side by side.
tools: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[test,lint,docs]"
	touch $(VENV)/.test $(VENV)/.lint $(VENV)/.docs

benchmark: $(VENV)/.benchmark
	$(BIN)/python benchmarks/run.py $(AREAS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
