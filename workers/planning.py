"""Choosing the instances that a remedy edits."""

from collections.abc import Sequence
from itertools import chain, zip_longest

from casebase.models import Flag, Remedy
from casetrace.api.remedies import RemedyOptions
from casetrace.causes.suspects import suspects
from casetrace.networks.network import History
from casetrace.networks.training import Trained
from casetrace.progress import Progress
from casetrace.recipes import Edits
from casetrace.remedies.plans import search_plan
from casetrace.remedies.results import Plan
from workers.loading import LoadedRun
from workers.sets import Sets
from workers.training import retrain

_SUSPECTS = 100


def find_plan(remedy: Remedy, parent: LoadedRun, progress: Progress) -> tuple[Plan, Trained | None]:
    """Return a plan and, if the search tried it, its retraining, which then need not be repeated."""
    flags, options, recipe = list(remedy.flags), remedy.options, parent.run.recipe
    tried: list[tuple[Edits, Trained]] = []

    def attempt(edits: Edits, seed: int) -> History:
        step = f"Trying {len(edits):,} edits"
        tried.append((edits, retrain(parent, edits, seed, lambda _, done, total: progress(step, done, total))))
        return tried[-1][1].history

    plan = search_plan(
        parent.history,
        parent.training,
        parent.flagged(flags),
        attempt if recipe else None,
        recipe.seed if recipe else 0,
        budget=options.budget,
        action=options.action,
        ranking=_ranking(options, flags, parent, progress),
        progress=progress,
    )
    return plan, next((trained for edits, trained in tried if edits == plan.edits), None)


def _ranking(options: RemedyOptions, flags: Sequence[Flag], parent: LoadedRun, progress: Progress) -> list[int] | None:
    """None leaves it to the trace. Several flags take turns."""
    source = options.source
    if source == "trace":
        return None
    if source == "suspects":
        return [
            suspect.row for suspect in suspects(parent.history, parent.training, options.budget or _SUSPECTS, progress)
        ]
    sets = [Sets(parent, flag.decision) for flag in flags]
    rankings = [one.neighbours() if source == "neighbours" else one.ranked(source) for one in sets]
    return [row for row in dict.fromkeys(chain.from_iterable(zip_longest(*rankings))) if row is not None]
