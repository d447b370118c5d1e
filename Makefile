PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint requirements.txt

.PHONY: demo test check pins

demo: .venv/product
	CASETRACE_HOME=$${CASETRACE_HOME:-.demo} $(BIN)/casetrace demo

test: .venv/dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --dist loadgroup $(TESTS)

check: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python -m mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run --settings tests.settings

pins:
	echo "# The versions that set-up and CI install. \`make pins\` writes this file." > requirements.txt
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' >> requirements.txt

.venv/product: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'pip>=25.1'
	$(INSTALL) --editable '.[demo]'
	touch $@

.venv/dev: .venv/product
	$(INSTALL) --editable '.[demo,s3]' --group dev
	touch $@
