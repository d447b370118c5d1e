"""Search for a small set of edits that fixes the flags."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from casetrace.arrays import Floats, Integers, Mask
from casetrace.causes.flags import flag_margins, refuse_contradictions
from casetrace.causes.trace import Ranking, rank
from casetrace.errors import Refused
from casetrace.networks.inputs import Labelled, TrainingSet
from casetrace.networks.network import History
from casetrace.progress import Progress, silent
from casetrace.recipes import Edits
from casetrace.remedies.editing import Editor
from casetrace.remedies.results import MAX_RETRAININGS, Action, Attempt, Plan
from casetrace.remedies.trials import check_edits, check_rows

Retrain = Callable[[Edits, int], History]
"""Train the parent's recipe with this seed, on the parent's training set with these edits."""

_LONE_BUDGET, _LONE_SHARE, _SHARED_SHARE = 50, 0.01, 0.05
_FIRST_STEP = 1 / 8
_CLOSE_ENOUGH = 0.7


def search_plan(
    history: History,
    training: TrainingSet,
    flags: Labelled,
    retrain: Retrain | None,
    seed: int,
    *,
    budget: int | None = None,
    action: Action = "remove",
    ranking: Sequence[int] | None = None,
    progress: Progress = silent,
) -> Plan:
    """Edit the head of a ranking (by default the trace), in at most MAX_RETRAININGS retrainings on `seed`.

    With no way to retrain, the plan is the group that stands apart or the first instances, untried.
    """
    refuse_contradictions(flags)
    if budget is not None and budget < 1:
        raise Refused(f"The budget must be at least 1 instance, not {budget}.")
    traced = rank(history, training, flags, progress) if ranking is None else _given(ranking, training)
    editor = Editor(history.deployed, training, flags, action, any_label=ranking is not None)
    lone = budget or max(_LONE_BUDGET, round(_LONE_SHARE * len(training.rows)))
    if budget is None:
        budget = max(traced.group + lone, round(_SHARED_SHARE * len(training.rows))) if traced.shared else lone
    if not len(editable := editor.editable(traced.rows)):
        raise Refused("None of these instances can be edited without emptying a class. Choose others.")
    if retrain is None:
        edits = editor.edits(editable[: min(traced.group or _LONE_BUDGET, budget)])
        summary = f"These {len(edits):,} instances lead the ranking. They are untried: this run cannot be trained here."
        return Plan(edits, budget, (), summary)
    search = _Search(training, flags, lambda edits: retrain(edits, seed), editor, budget, lone, progress)
    best = search.run(traced, retrace=ranking is None)
    check_edits(best.edits, training.labels, training.classes, training.rows)
    attempts = tuple(Attempt(len(each.edits), int(each.fixed.sum())) for each in search.tries)
    return Plan(best.edits, budget, attempts, _summary(best, len(attempts), traced, budget))


def _given(rows: Sequence[int], training: TrainingSet) -> Ranking:
    if not len(rows):
        raise Refused("There are no instances to choose from.")
    check_rows(rows, training.rows)
    return Ranking(np.array(list(dict.fromkeys(rows)), np.int64), np.empty(0), 0, shared=False)


@dataclass(frozen=True)
class _Try:
    rows: Integers
    edits: Edits
    fixed: Mask
    spare: Floats
    """How far each flag's expected label leads, less how much that lead wanders between checkpoints."""

    @property
    def clear(self) -> Mask:
        """Which flags are fixed by enough to hold on other seeds too."""
        return self.fixed & (self.spare >= 0)

    @property
    def merit(self) -> tuple[int, float, int]:
        return int(self.fixed.sum()), float(np.minimum(self.spare, 0).sum()), -len(self.edits)


@dataclass
class _Search:
    training: TrainingSet
    flags: Labelled
    retrain: Callable[[Edits], History]
    editor: Editor
    budget: int
    lone_budget: int
    """The most that may go on leverage, which picks sound instances as readily as faulty ones."""
    progress: Progress
    tries: list[_Try] = field(default_factory=list)
    _witnessed: int = 0

    @property
    def left(self) -> int:
        return MAX_RETRAININGS - len(self.tries)

    def run(self, ranking: Ranking, retrace: bool) -> _Try:
        """Add instances until the flags are clear of the boundary, then give back those that were not needed."""
        rows, needed, shared_rows = ranking.rows[:0], 0, 0
        while self.left:
            ceiling = self.budget if ranking.shared else min(self.budget, shared_rows + self.lone_budget)
            more = self.editor.editable(ranking.rows, after=rows)[: self._step(len(rows), ceiling, ranking)]
            if not len(more):
                break
            rows, needed = np.concatenate([rows, more]), len(rows) + (len(more) if ranking.group else 0)
            shared_rows += len(more) * ranking.shared
            if ranking.shared and not self.tries and self.editor.action == "relabel":
                self.editor.witness = self._try(rows, Edits(tuple(rows.tolist())))[1].deployed
                self._witnessed = 1
            latest, history = self._try(rows, self.editor.edits(rows))
            if latest.clear.all():
                self._shrink(rows, needed)
                break
            if retrace and self.left and len(rows) < self.budget:
                ranking = self._retrace(history, latest, ranking.shared)
        return max(self.tries[self._witnessed :], key=lambda each: each.merit)

    def _step(self, used: int, ceiling: int, ranking: Ranking) -> int:
        """Take a group whole. Otherwise grow at a rate that reaches the ceiling with the last retraining."""
        room = max(ceiling - used, 0)
        if ranking.group:
            return min(ranking.group, room)
        return int(np.ceil(room * _FIRST_STEP ** ((self.left - 1) / (MAX_RETRAININGS - 1))))

    def _shrink(self, rows: Integers, too_few: int) -> None:
        enough = len(rows)
        while self.left and too_few < min(_CLOSE_ENOUGH * enough, enough - 1):
            middle = (too_few + enough) // 2
            works = self._try(rows[:middle], self.editor.edits(rows[:middle]))[0].clear.all()
            too_few, enough = (too_few, middle) if works else (middle, enough)

    def _retrace(self, history: History, latest: _Try, shared: bool) -> Ranking:
        """Trace what is still wrong in the retrained network, where other instances have taken up the slack."""
        wrong = np.flatnonzero(~latest.clear)
        flags = Labelled(self.flags.inputs.take(wrong), self.flags.labels[wrong])
        return rank(history, self.training.edited(latest.edits), flags, self.progress, groups=shared)

    def _try(self, rows: Integers, edits: Edits) -> tuple[_Try, History]:
        self.progress("Searching for a plan", len(self.tries), MAX_RETRAININGS)
        history = self.retrain(edits)
        later = range(len(history) // 2, len(history))
        leads = np.array([flag_margins(history[checkpoint], self.flags)[0] for checkpoint in later])
        wander = np.diff(leads, axis=0).std(axis=0) if len(leads) > 2 else 0
        fixed = history.deployed.decide(self.flags.inputs) == self.flags.labels
        self.tries.append(_Try(rows, edits, fixed, leads[-1] - wander))
        return self.tries[-1], history


def _summary(best: _Try, retrainings: int, traced: Ranking, budget: int) -> str:
    size, fixed, flags = len(best.edits), int(best.fixed.sum()), len(best.fixed)
    grouped = traced.group and np.isin(traced.rows[: traced.group], best.rows).all()
    start = f"It takes in the {traced.group:,} that stand apart from their class as a group. " if grouped else ""
    end = "" if fixed == flags else " A larger budget, or relabelling, may do more."
    return (
        f"The plan edits {size:,} instance(s), of a budget of {budget:,}. {start}"
        f"It was the best of {retrainings} retraining(s), and put {fixed} of {flags} flag(s) right.{end}"
    )
