# Each target makes its own virtual environment, and keeps it for next time.
PYTHON ?= python3
DEMO_ENV ?= .venv-demo
TEST_ENV ?= .venv-test
TEST_EXTRAS ?= dev
BENCH_ENV ?= .venv-bench

.PHONY: demo gallery test lint bench bench-fl bench-materials bench-batch

demo: $(DEMO_ENV)/installed
	$(DEMO_ENV)/bin/kvass demo

gallery: $(DEMO_ENV)/installed
	$(DEMO_ENV)/bin/python examples/fl/gallery.py

test: $(TEST_ENV)/installed
	$(TEST_ENV)/bin/pytest -n auto $(PYTEST_ARGS)

lint: $(TEST_ENV)/installed
	$(TEST_ENV)/bin/ruff check .
	$(TEST_ENV)/bin/ruff format --check .
	$(TEST_ENV)/bin/mypy

bench: $(BENCH_ENV)/installed
	$(BENCH_ENV)/bin/python benchmarks/run.py $(BENCH_ARGS)

bench-fl: $(BENCH_ENV)/installed
	$(BENCH_ENV)/bin/python benchmarks/fl.py $(BENCH_ARGS)

bench-materials: $(BENCH_ENV)/installed
	$(BENCH_ENV)/bin/python benchmarks/fl_materials.py $(BENCH_ARGS)

bench-batch: $(BENCH_ENV)/installed
	$(BENCH_ENV)/bin/python benchmarks/fl_batch.py $(BENCH_ARGS)

$(TEST_ENV)/installed: EXTRAS = [$(TEST_EXTRAS)]
$(BENCH_ENV)/installed: EXTRAS = [bench]

%/installed: pyproject.toml
	$(PYTHON) -m venv $*
	$*/bin/pip install --quiet --editable ".$(EXTRAS)"
	touch $@
