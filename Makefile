PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: run install lab test lint bench refresh

run: $(READY)  ## Run the series; pass options as ARGS="05 --dataset digits"
	$(BIN)/htmlib run $(ARGS)

install: $(READY)

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit("htmlib needs Python 3.15 or newer; set PYTHON." if sys.version_info < (3, 15) else 0)'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

lab: $(READY)
	$(BIN)/jupyter lab notebooks

test: $(READY)
	$(BIN)/pytest --numprocesses auto --dist worksteal $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(READY)  ## Time everything; choose groups as ARGS="single widgets"
	$(BIN)/python tests/bench/bench.py $(ARGS)

refresh: $(READY)  ## Rewrite the committed notebooks, figures and results; ARGS=--recompute starts from nothing
	$(BIN)/python tools/refresh.py $(ARGS)
