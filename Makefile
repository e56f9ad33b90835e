PYTHON ?= python3
BIN := .venv/bin
# Tests and benchmarks start the command hundreds of times, and an installed one has its bytecode.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-sweep lint test-real bench docs screenshots

demo: .venv/installed
	$(BIN)/seatrial demo

test: .venv/installed-dev
	$(BIN)/pytest -n 4 --dist worksteal $(ARGS)

# Each fault of the simulator against the whole of `full`.
test-sweep: .venv/installed-dev
	$(BIN)/pytest -n 4 -m sweep $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Against a real server: make test-real URL=localhost:8000
test-real: .venv/installed-dev
	SEATRIAL_REAL_URL=$(URL) $(BIN)/pytest -m real

# With URL, a real server, also the time to a verdict.
bench: .venv/installed-dev
	$(BIN)/python -m bench --url "$(URL)" $(ARGS)

# The reference tables and the JSON Schema, from the code.
docs: .venv/installed-dev
	$(BIN)/python docs/generate.py

# Needs tmux and DejaVu Sans Mono. SERVER is the command of a real server to picture too.
screenshots: .venv/installed-dev
	$(BIN)/python screenshots/make.py --server "$(SERVER)"

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	touch $@
