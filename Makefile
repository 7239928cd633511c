PYTHON ?= python3
BIN := .venv/bin
DATA ?= ../shared/data

.PHONY: demo test lint bench

demo: .venv/installed
	$(BIN)/gazed demo

# The tests start hundreds of processes, which would each compile the source if no bytecode is kept.
test: .venv/installed-dev
	$(BIN)/python -m compileall -q tracker calibration firmware_config benchmarks
	$(BIN)/python -m pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks --data $(DATA)

.venv/installed: setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --prefer-binary --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --quiet --prefer-binary --editable '.[dev]'
	$(BIN)/python -m pip install --quiet --no-deps pyplr==1.0.3  # the tests need none of its extras
	touch $@
