"""The members of a query's explainer sets."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from casebase import indexes
from casebase.models import Decision
from casetrace.arrays import Integers
from casetrace.errors import Refused
from casetrace.explanations import MAX_TOP, ExplainOptions, Explanation
from casetrace.longitudinal.index import Form
from workers.loading import LoadedRun

FORMS: tuple[Form, ...] = ("longitudinal", "strict", "negative")


@dataclass(frozen=True)
class Sets:
    """A decision's input, explained by a run that need not be the one that made it."""

    loaded: LoadedRun
    decision: Decision

    @cached_property
    def options(self) -> ExplainOptions:
        return self.decision.explanation.options

    @cached_property
    def explanation(self) -> Explanation:
        return self.loaded.explainer.explain(self.loaded.queries([self.decision]), self.options)[0]

    def members(self, form: Form) -> Integers:
        """Empty for a run with one checkpoint."""
        trajectory = [self.loaded.classes.index(label) for label in self.explanation.trajectory]
        index = indexes.trajectories(self.loaded.run)
        if index is None or self.explanation.longitudinal is None:
            return np.empty(0, np.int64)
        return index.members(trajectory, form, self.options.epsilon)

    def ranked(self, form: Form) -> list[int]:
        """Nearest by twin distance first."""
        members = self.members(form)
        twin = indexes.twin(self.loaded.run, self.options)
        if twin is None or not len(members):
            raise Refused(self.explanation.note)
        detail = self.loaded.explainer.detail(self.loaded.queries([self.decision]), self.options)
        ranked: list[int] = twin.rank(members, detail.vector, detail.weights)[0].tolist()
        return ranked

    def neighbours(self, top: int = MAX_TOP) -> list[int]:
        (found,) = self.loaded.explainer.explain(self.loaded.queries([self.decision]), replace(self.options, top=top))
        return [case.row for case in found.twin.neighbours]
