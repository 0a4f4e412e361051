# Each target sets up its own environment. Choose the interpreter with: make test PYTHON=python3.13
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
# "lowest-direct" installs the declared minimum of each dependency.
RESOLUTION ?= highest

.PHONY: demo test examples bench studies docs

demo: $(READY)
	$(BIN)/python -m examples.credit_default

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
ifeq ($(RESOLUTION),highest)  # the annotations follow the newest type stubs
	$(BIN)/mypy
endif
	$(BIN)/lint-imports --no-cache
	$(BIN)/mkdocs build --strict --quiet
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile --no-loadscope-reorder

examples: $(READY)
	$(BIN)/python -m examples

bench: $(READY)
	$(BIN)/python -m examples.benchmarks

studies: $(READY)
	$(BIN)/python -m examples.studies

docs: $(READY)
	$(BIN)/mkdocs build --strict

$(READY): pyproject.toml
	python=$$(sh .ci/find-python "$(PYTHON)") && "$$python" -m venv --clear $(VENV)
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python \
		--resolution $(RESOLUTION) --editable ".[dask]" --group dev
	echo "$(PYTHON)" > $@

# Asking for another interpreter than last time rebuilds the environment.
ifneq ($(PYTHON),)
ifneq ($(PYTHON),$(shell cat $(READY) 2>/dev/null))
.PHONY: $(READY)
endif
endif
