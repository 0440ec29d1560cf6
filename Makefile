PYTHON ?= python3
BIN := .venv/bin
INSTALL := -c constraints.txt -e '.[dev]'

.PHONY: demo test lint docs install lock

demo: install
	$(BIN)/reelgate demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/mkdocs build --strict --quiet

install: .venv/installed

# uv is many times faster. pip is there for machines whose package index only pip knows about.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode $(INSTALL) \
		|| $(BIN)/python -m pip install $(INSTALL)
	touch $@

lock:
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --python-version 3.11 --no-header --no-annotate \
		-o constraints.txt
