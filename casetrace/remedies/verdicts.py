"""Judge a remedy from its trials' outcomes. Nothing here imports torch."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal, get_args

import numpy as np

from casetrace.errors import Refused
from casetrace.remedies.accuracy import compare
from casetrace.remedies.results import (
    Accuracy,
    Answers,
    FlagEvidence,
    Outcome,
    SeedDecisions,
    TrialKind,
    Verdict,
    VerdictName,
)
from casetrace.remedies.trials import trial_seeds

Outcomes = Mapping[tuple[int, TrialKind], Outcome]

_CAVEAT = "This shows that the edit changes the decision, not that the instances were wrong. A person must judge that."
_DRIFT, _CLASS_DRIFT, _DRIFT_ROWS = 0.01, 0.05, 2


def judge(parent: Outcome, outcomes: Sequence[Outcome], answers: Answers, *, reproduced: bool = True) -> Verdict:
    """Any trial may be missing except the edited one on the parent's seed."""
    given = {(outcome.seed, outcome.kind): outcome for outcome in outcomes}
    if (parent.seed, "edited") not in given:
        raise Refused(f"A verdict needs the edited run on the parent's seed, {parent.seed}.")
    seeds = list(dict.fromkeys([parent.seed, *(seed for seed, _ in sorted(given)), *trial_seeds(parent.seed)]))
    seeds = seeds[: max(len({seed for seed, _ in given}), len(trial_seeds(parent.seed)))]
    missing = tuple(f"{kind} on seed {s}" for s in seeds for kind in get_args(TrialKind) if (s, kind) not in given)
    repeat = given.setdefault((parent.seed, "unedited"), parent)
    drift = _drift(parent, repeat, answers)
    if drift or not reproduced:
        reason = "The recipe does not reproduce the parent, so a change in the child cannot be put down to the edits."
        advice = "Check that the recipe has the parent's class weights, threshold, seed and batch order."
        return Verdict(None, (reason, *drift, advice), missing=missing)

    flags = tuple(_judge_flag(e) for e in _evidence("flags", given, seeds, answers))
    regression = tuple(_judge_earlier_fix(e) for e in _evidence("regression", given, seeds, answers))
    paired = [seed for seed in seeds if (seed, "edited") in given and (seed, "unedited") in given]
    accuracy = compare([given[s, "edited"] for s in paired], [given[s, "unedited"] for s in paired], answers)
    findings: dict[VerdictName, list[str]] = {
        "harmful": [*map(_harm, (a for a in accuracy if a.harmed)), *_findings("Earlier fix", regression, "undone")],
        "not-fixed": _findings("Flag", flags, "not-fixed"),
        "unstable": _findings("Flag", flags, "unstable"),
        "fixed": [*_findings("Flag", flags, "fixed"), _CAVEAT],
    }
    name = next(name for name, reasons in findings.items() if reasons)
    return Verdict(name, (*findings[name], *_notes(accuracy, missing)), flags, regression, accuracy, missing)


def _drift(parent: Outcome, repeat: Outcome, answers: Answers) -> list[str]:
    """Say how an unedited retraining differs from the parent, beyond what a GPU's rounding would do."""
    first, second = np.array(parent.validation), np.array(repeat.validation)
    found = []
    if (changed := int((first != second).sum())) > max(_DRIFT * len(first), _DRIFT_ROWS):
        found.append(f"Retrained with no edits, it changed {changed:,} of {len(first):,} validation decisions.")
    for number, name in enumerate(answers.classes):
        before, after = int((first == number).sum()), int((second == number).sum())
        if abs(after - before) > max(_CLASS_DRIFT * before, _DRIFT_ROWS):
            found.append(f'The parent decides "{name}" {before:,} times, and the retraining {after:,} times.')
    return found


def _evidence(
    part: Literal["flags", "regression"], given: Outcomes, seeds: Sequence[int], answers: Answers
) -> Iterator[FlagEvidence]:
    def label(position: int, seed: int, kind: TrialKind) -> str | None:
        return answers.classes[getattr(given[seed, kind], part)[position]] if (seed, kind) in given else None

    for position, expected in enumerate(getattr(answers, part)):
        decisions = (SeedDecisions(s, *(label(position, s, kind) for kind in get_args(TrialKind))) for s in seeds)
        yield FlagEvidence(answers.classes[expected], tuple(decisions), "fixed")


def _tally(evidence: FlagEvidence, *kinds: TrialKind) -> tuple[int, int]:
    """Count the trials of these kinds that gave the expected label, and all that were run."""
    labels = [getattr(seed, kind) for seed in evidence.seeds for kind in kinds]
    return labels.count(evidence.expected), len(labels) - labels.count(None)


def _judge_flag(evidence: FlagEvidence) -> FlagEvidence:
    right, run = _tally(evidence, "edited")
    if evidence.seeds[0].edited != evidence.expected or (right == 1 and run > 2):
        return replace(evidence, status="not-fixed")
    by_chance, others = _tally(evidence, "unedited", "control")
    return evidence if right / run - by_chance / others > 0.5 else replace(evidence, status="unstable")


def _judge_earlier_fix(evidence: FlagEvidence) -> FlagEvidence:
    """It is undone if the child loses it, since the child is what would be deployed."""
    child = evidence.seeds[0]
    return replace(evidence, status="undone" if child.unedited == evidence.expected != child.edited else "kept")


def _findings(noun: str, evidence: Sequence[FlagEvidence], status: str) -> list[str]:
    found = []
    for number, each in enumerate(evidence, 1):
        if each.status == status:
            (right, run), (by_chance, others) = _tally(each, "edited"), _tally(each, "unedited", "control")
            child = each.seeds[0].edited
            head = {
                "undone": f'comes undone: the child decides "{child}"',
                "not-fixed": "is right only on the parent's seed" if child == each.expected else f'is still "{child}"',
                "unstable": "changes about as often without the edits",
                "fixed": "is fixed",
            }[status]
            found.append(
                f'{noun} {number} {head}. It was "{each.expected}", as expected, in {right} of {run} retrainings with '
                f"the edits and {by_chance} of {others} without them."
            )
    return found


def _harm(accuracy: Accuracy) -> str:
    where = "overall" if accuracy.scope == "overall" else f'for the {accuracy.scope} "{accuracy.name}"'
    return (
        f"Accuracy {where} falls from {accuracy.before:.1%} to {accuracy.after:.1%}, "
        f"and chance explains at most {100 * accuracy.noise:.1f} points."
    )


def _notes(accuracy: Sequence[Accuracy], missing: Sequence[str]) -> Iterator[str]:
    for apart in (each for each in accuracy if each.scope == "set-apart"):
        yield (
            f"Validation rows that resemble the edited instances ({apart.rows:,}) may share their fault, so they are "
            f"not judged. Accuracy on them goes from {apart.before:.1%} to {apart.after:.1%}."
        )
    if missing:
        yield f"These trials were not run, so luck is not ruled out: {'; '.join(missing)}."
