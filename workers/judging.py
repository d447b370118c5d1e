"""Gathering the evidence for a remedy's verdict."""

from collections.abc import Iterator, Sequence

from casebase import remedies
from casebase.flags import regression_set
from casebase.models import Decision, Remedy
from casetrace.api.remedies import RemedyEvidence, Shift
from casetrace.networks.network import Network
from casetrace.progress import Progress
from casetrace.remedies.outcomes import Probes, answers, observe
from casetrace.remedies.results import Trial
from casetrace.remedies.verdicts import judge
from workers.loading import LoadedRun, load

_LISTED = 100
_BATCH = 2000


def weigh(remedy: Remedy, parent: LoadedRun, trials: Sequence[Trial], progress: Progress) -> RemedyEvidence:
    """Judge the child, given the other trials, whose weights are stored."""
    assert remedy.child_id
    child, seed = load(remedy.child_id).history.deployed, parent.run.recipe.seed if parent.run.recipe else 0
    flags = list(remedy.flags)
    earlier = [flag for flag in regression_set(parent.run) if flag not in flags]
    probes = Probes(parent.flagged(flags), parent.validation, parent.flagged(earlier) if earlier else None)
    before = observe(parent.history.deployed, probes, seed, "unedited")
    outcomes = [observe(child, probes, seed, "edited")]
    for trial in trials:
        stored = remedies.find_trial(remedies.TrialOrder(remedy.run_id, trial.seed, trial.edits))
        assert stored
        outcomes.append(observe(parent.history_of([stored.weights]).deployed, probes, trial.seed, trial.kind))
        progress("Judging", len(outcomes), len(trials) + 1)
    right = answers(parent.history.deployed, parent.training, remedies.edits_of(remedy), probes, _groups(parent))
    shifts = [
        Shift(flag.decision_id, parent.classes[old], parent.classes[new])
        for flag, old, new in zip(flags, before.flags, outcomes[0].flags, strict=True)
    ]
    tried, changed, changes = 0, 0, []
    for shift in _redecide(parent, child, progress):
        tried += 1
        changed += shift.before != shift.after
        if shift.before != shift.after and changed <= _LISTED:
            changes.append(shift)
    verdict = judge(before, outcomes, right)
    return RemedyEvidence(verdict, tuple(shifts), tuple(flag.id for flag in earlier), tried, changed, tuple(changes))


def _groups(parent: LoadedRun) -> tuple[str | None, ...]:
    column, values = parent.run.project.group_column, parent.validation_instances.values
    if parent.dataset.schema.kind != "table" or column not in values.column_names:
        return ()
    return tuple(None if value is None else f"{column} = {value}" for value in values[column].to_pylist())


def _redecide(parent: LoadedRun, child: Network, progress: Progress) -> Iterator[Shift]:
    """Try the parent's recorded decisions on the child."""
    recorded = Decision.objects.filter(run=parent.run, explanation__isnull=False).exclude(input__salt=b"")
    total, done = recorded.count(), 0
    light = recorded.select_related("input", "explanation").only("input", "explanation__prediction").order_by("id")
    batch = list(light[:_BATCH])
    while batch:
        for decision, label in zip(batch, child.decide(parent.queries(batch)), strict=True):
            yield Shift(decision.id, decision.explanation.prediction, parent.classes[label])
        progress("Deciding again", done := done + len(batch), total)
        batch = list(light.filter(id__gt=batch[-1].id)[:_BATCH])
