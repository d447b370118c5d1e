import json

import pytest
from click.testing import CliRunner

from auditor.cli import load


@pytest.fixture
def casetrace(db):
    """Run a command here. Return its JSON lines or, where `status` says that it must fail, its message."""

    def run(*arguments, status=0, as_json=True):
        result = CliRunner().invoke(load(), [*map(str, arguments), *(["--json"] * as_json)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        if status == 2:
            assert not result.stdout
            return result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()] if as_json else result.stdout

    return run
