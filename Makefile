PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check migrations

demo: .venv/installed
	CASETRACE_HOME=$${CASETRACE_HOME:-.demo} $(BIN)/casetrace demo

test: .venv/installed
	$(BIN)/pytest

# Until the first release, the case base has one migration, which this writes anew.
migrations:
	rm -f casebase/migrations/0001_initial.py
	$(BIN)/python manage.py makemigrations casebase --no-header --skip-checks --settings tests.settings -v 0
	$(BIN)/ruff check -q --fix-only casebase/migrations
	$(BIN)/ruff format -q casebase/migrations
