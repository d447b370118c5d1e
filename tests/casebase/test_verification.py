from contextlib import ExitStack, suppress
from random import Random

import numpy as np
import pyarrow as pa
import pytest
from django.db import IntegrityError, connection, transaction

from casebase import analyses, erasure, flags, ledger, projects, promotions, remedies, shards
from casebase.ledger import sequencer, triggers
from casebase.models import Input, Note
from casebase.verification import verify
from casetrace.api.remedies import RemedyOptions
from casetrace.recipes import Edits
from tests.casebase.tampering import CHANGES
from tests.conftest import finish


@pytest.fixture
def audited(loans, member):
    """Every step of an audit, under two keys and several seals."""
    promotions.promote(loans.run, by=None)
    ledger.seal()
    projects.issue_token(loans.project, member("reviewer"), "api", by=None)
    flags.comment_on(loans.flags[0], "It is the region.", by=member("reviewer"))
    sequencer.rotate()
    finish(analyses.start_trace(loans.flags, by=None))
    ledger.seal()
    finish(remedies.propose_remedy(loans.flags, "fair", RemedyOptions(), by=None, edits=Edits(removed=(3,))).job)
    erasure.erase_decisions([loans.flags[1].decision], by=None)
    erasure.erase_instances(loans.dataset, [5], by=None)
    ledger.seal()
    return loans


def test_verify_names_each_of_200_random_changes_and_raises_no_false_alarm(audited):
    random, made = Random(0), []
    assert verify().problems == []
    triggers.remove()
    while len(made) < 200:
        change = random.choice(CHANGES)
        # A unique constraint stops some changes by itself.
        with suppress(IntegrityError), transaction.atomic(), ExitStack() as undo:
            names = change(random, undo)
            found = verify()
            named = {(problem.kind, id) for problem in found.problems for id in (problem.id, None)}
            assert not found.ok, (change, names)
            assert names & named, (change, names, found.problems)
            made.append(change)
            transaction.set_rollback(True)
    assert set(made) == set(CHANGES)
    assert verify().problems == []


def test_blanking_a_value_without_an_erasure_is_named(loans):
    flag = loans.flags[0]
    Input.objects.filter(pk=flag.decision.input_id).update(salt=b"", **Input.blank)
    Note.objects.filter(pk=flag.reason_id).update(salt=b"", **Note.blank)
    found = verify().problems
    assert {problem.id for problem in found} == {flag.decision.input_id, flag.reason_id}
    assert all("no erasure" in problem.text for problem in found)


@pytest.mark.only_on("sqlite", reason="PostgreSQL refuses a value of the wrong type")
def test_a_value_of_the_wrong_type_is_a_problem_and_hides_no_other(loans):
    flag = loans.flags[0]
    ledger.seal()
    triggers.remove()
    with connection.cursor() as cursor:
        cursor.execute("UPDATE casebase_tile SET hashes = 99999999999")
        cursor.execute("UPDATE casebase_note SET salt = 99999999999 WHERE id = %s", [flag.reason_id])
    assert [(one.kind, one.id) for one in verify().problems] == [("database", "history"), ("note", flag.reason_id)]


def test_an_erasure_is_no_cover_for_changing_another_instance(loans):
    erasure.erase_instances(loans.dataset, [5], by=None)
    shard = loans.dataset.shards.get()
    table = shards.table_of(shard)
    incomes = pa.array(np.where(np.arange(len(table)) == 9, 1.0, table["0"].to_numpy()))
    ledger.change(
        "shard.redacted", shard, by=None, file=shards.write(shard.project_id, table.set_column(2, "0", incomes))
    )
    assert [str(problem) for problem in verify().problems] == [
        f"instance 9 of dataset {loans.dataset.pk} differs from what was imported."
    ]
