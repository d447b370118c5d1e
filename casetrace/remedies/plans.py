"""Search for a small set of edits that fixes the flags."""

from collections.abc import Callable, Sequence

from casetrace.causes.flags import refuse_contradictions
from casetrace.networks.inputs import Labelled, TrainingSet
from casetrace.networks.network import History
from casetrace.progress import Progress, silent
from casetrace.recipes import Edits
from casetrace.remedies.results import Action, Plan

__all__ = ["Retrain", "refuse_contradictions", "search_plan"]

Retrain = Callable[[Edits, int], History]
"""Train the parent's recipe with this seed, on the parent's training set with these edits."""

_FIRST_STEP = 5
_LONE_BUDGET, _LONE_SHARE, _SHARED_SHARE = 50, 0.01, 0.05
_CLOSE_ENOUGH = 0.75


def search_plan(
    history: History,
    training: TrainingSet,
    flags: Labelled,
    retrain: Retrain,
    seed: int,
    *,
    budget: int | None = None,
    action: Action = "remove",
    ranking: Sequence[int] | None = None,
    progress: Progress = silent,
) -> Plan:
    """Edit the head of a ranking (by default the trace), in at most MAX_RETRAININGS retrainings on `seed`."""
    raise NotImplementedError
