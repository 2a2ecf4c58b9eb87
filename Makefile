PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# Tests with these marks are slow, or need something that the `dev` extra lacks.
MARKS ?= not (browser or model or peer or ray or sdk or server or slow)

.PHONY: demo frontend test lint

demo: $(VENV)/.local
	$(BIN)/python examples/guard/agent.py
	mkdir -p build/demo
	$(BIN)/dagjudge draw examples/policy/rules.dag -m refunds -o build/demo/refunds.svg
	@# Status 1 means that a case failed, as the demo's bad ones must.
	$(BIN)/dagjudge run examples/policy/rules.dag examples/policy/cases.jsonl \
		--report build/demo/policy.html || [ $$? = 1 ]
	$(BIN)/dagjudge run examples/demo/rules.dag examples/demo/cases.jsonl --judge local \
		--report build/demo/support.html || [ $$? = 1 ]

test: $(VENV)/.dev
	$(BIN)/pytest -n auto --dist loadfile -m "$(MARKS)"

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

frontend: $(VENV)/.dev
	cd frontend && npm install --silent && PYTHON=$(abspath $(BIN))/python npm run --silent check
	cd frontend && npm test --silent && npm run --silent build

# One stamp for each extra that is installed.
$(VENV)/.%: pyproject.toml
	test -d $(VENV) || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
