from dataclasses import replace

import numpy as np
import pytest

from casebase import erasure, files, replays
from casebase.ledger import triggers
from casebase.models import Decision, Explanation, Index, plain
from casetrace.explanations import ExplainOptions
from tests.conftest import finish


def replayed(decisions):
    return replays.results_of(finish(replays.start_replay(decisions, by=None)))


def results(decisions):
    return {found.result for found in replayed(decisions)}


def rewrite(decision, **changes):
    with triggers.lifted():
        Explanation.objects.filter(decision=decision).update(
            result_json=plain(replace(decision.explanation.result, **changes))
        )


@pytest.mark.parametrize("kind", ["loans", "shapes"])
def test_every_decision_replays_as_identical_alone_or_together(kind, request):
    audit = request.getfixturevalue(kind)
    decisions = audit.decisions + audit.decide(options=ExplainOptions(top=3, weighting="c-ig", epsilon=0.25))
    assert results(decisions) == results(decisions[3:4]) == {"identical"}
    assert replays.latest(decisions[0]).result["result"] == "identical"


def test_a_replay_does_not_trust_the_index_that_the_explanation_came_from(loans):
    index = loans.run.indexes.get(name__startswith="twin")
    arrays = dict(files.arrays_of(index.project_id, index.file))
    forged = files.put_arrays(index.project_id, arrays | {"rows": np.roll(arrays["rows"], 1)})
    Index.objects.filter(pk=index.pk).update(file=forged)
    (found,) = replayed(loans.decisions[:1])
    assert found.result == "different"
    assert any(one.field.startswith("twin.neighbours") for one in found.differences)


def test_rounding_is_a_near_tie_and_another_label_is_a_difference(loans):
    rounded, changed = loans.decisions[:2]
    rewrite(rounded, confidence=rounded.explanation.confidence - 0.00001)
    rewrite(changed, prediction="grant")
    near, other = replayed([rounded, changed])
    assert (near.result, near.holds, other.result, other.holds) == ("near-tie", True, "different", False)
    assert [(one.field, one.stored, one.fresh) for one in other.differences] == [("prediction", "grant", "refuse")]


def test_a_damaged_checkpoint_is_named_even_if_the_decision_would_be_the_same(loans):
    decision, weights = loans.decisions[0], loans.run.checkpoints.first().weights
    path = files.path_of(loans.project.pk, weights)
    path.write_bytes(path.read_bytes()[:-4] + bytes(4))
    (found,) = replayed([decision])
    assert found.result == "different"
    assert f"{weights} is damaged" in found.summary


def test_a_replay_that_needs_erased_data_says_so_and_later_decisions_are_identical(loans):
    first, second, third = loans.decisions[:3]
    erasure.erase_decisions([first], by=None)
    assert [found.result for found in replayed([Decision.objects.get(pk=first.pk), second])] == ["erased", "identical"]
    erasure.erase_instances(loans.dataset, [second.explanation.result.twin.neighbours[0].row], by=None)
    rewrite(third, prediction="grant")
    assert [found.result for found in replayed([second, third])] == ["erased", "different"]
    assert results(loans.decide()) == {"identical"}
