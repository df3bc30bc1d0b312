# Each target sets up what it needs. It takes Python 3.10 or later and a C++20 compiler.
PYTHON ?= python3
CORPUS ?= prose

VENV := .venv
TEST_VENV := .venv-test
# It pins NumPy below 2, but works with it.
DECODER := --no-deps pyctcdecode==0.5.0
CPP_FILES = $(shell find cpp src fuzz tests -name '*.cpp' -o -name '*.h')

.PHONY: demo test check bench bench-quick install clean

demo: install
	$(VENV)/bin/nextgram demo

# Builds from scratch, with warnings as errors.
test:
	$(PYTHON) -m venv --clear $(TEST_VENV)
	$(TEST_VENV)/bin/pip install --quiet --config-settings cmake.define.NEXTGRAM_WERROR=ON ".[test]"
	$(TEST_VENV)/bin/pip install --quiet $(DECODER)
	$(MAKE) check BIN=$(TEST_VENV)/bin/

# The same checks on whatever is installed in the current environment.
check:
	$(BIN)ruff check .
	$(BIN)ruff format --check .
	@$(BIN)clang-format --dry-run --Werror $(CPP_FILES)
	$(BIN)lint-imports --no-cache
	$(BIN)mypy
	$(BIN)pytest -q

bench: EXTRAS = [all]
bench: install
	$(VENV)/bin/pip install --quiet -r benchmarks/requirements.txt
	$(VENV)/bin/pip install --quiet --no-deps -r benchmarks/requirements-no-deps.txt
	$(VENV)/bin/pytest benchmarks --corpus $(CORPUS)

bench-quick:
	$(MAKE) bench CORPUS=ptb

install:
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	@echo "Building nextgram. The first time takes a few minutes."
	$(VENV)/bin/pip install --quiet --config-settings build-dir=build/release ".$(EXTRAS)"

clean:
	rm -rf build $(VENV) .venv-*

include slow-checks.mk
