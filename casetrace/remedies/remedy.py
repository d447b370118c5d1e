"""A whole remedy in one process: the plan, its trials and the verdict."""

from collections.abc import Sequence

from casetrace.networks.inputs import TrainingSet
from casetrace.networks.network import History
from casetrace.progress import Progress, silent
from casetrace.recipes import Edits
from casetrace.remedies.outcomes import Probes, answers, observe
from casetrace.remedies.plans import Retrain, search_plan
from casetrace.remedies.results import Action, Remedy, Verdict
from casetrace.remedies.trials import list_trials
from casetrace.remedies.verdicts import judge


def remedy(
    history: History,
    training: TrainingSet,
    probes: Probes,
    retrain: Retrain,
    seed: int,
    *,
    budget: int | None = None,
    action: Action = "remove",
    ranking: Sequence[int] | None = None,
    groups: Sequence[str | None] = (),
    progress: Progress = silent,
) -> Remedy:
    """`seed` is the one that the parent was trained with. The child is `retrain(result.plan.edits, seed)`."""
    plan = search_plan(
        history, training, probes.flags, retrain, seed, budget=budget, action=action, ranking=ranking, progress=progress
    )
    return Remedy(plan, try_edits(history, training, plan.edits, probes, retrain, seed, groups, progress))


def try_edits(
    history: History,
    training: TrainingSet,
    edits: Edits,
    probes: Probes,
    retrain: Retrain,
    seed: int,
    groups: Sequence[str | None] = (),
    progress: Progress = silent,
) -> Verdict:
    """Run every trial of these edits, and judge them."""
    trials = list_trials(edits, training.labels, training.classes, training.rows, seed)
    right, outcomes = answers(history.deployed, training, edits, probes, groups), []
    for done, trial in enumerate(trials):
        progress("Running the trials", done, len(trials))
        outcomes.append(observe(retrain(trial.edits, trial.seed).deployed, probes, trial.seed, trial.kind))
    return judge(observe(history.deployed, probes, seed, "unedited"), outcomes, right)
