"""Rank the training instances responsible for flagged decisions."""

from collections.abc import Sequence

import numpy as np

from casebase import citations
from casebase.analyses import TraceOrder
from casebase.leases import Lease
from casebase.models import Flag
from casetrace.api.analyses import Related, TracedInstance, TraceResult
from casetrace.causes.results import Cause
from casetrace.causes.trace import trace
from workers.findings import conclude, traits_of
from workers.loading import LoadedRun, load
from workers.sets import FORMS, Sets

_LEADING = 50
_RELATED = 100


def run(lease: Lease) -> None:
    order = lease.order(TraceOrder)
    loaded = load(order.run)
    flags = list(Flag.objects.filter(id__in=order.flags).order_by("id"))
    found = trace(loaded.history, loaded.training, loaded.flagged(flags), order.top, lease.progress)
    leading = [cause.row for cause in found.instances[: found.group or _LEADING]]
    sharing = citations.sharing(loaded.run, leading)
    for flag in flags:
        del sharing[flag.decision_id]
    related = tuple(Related(*pair) for pair in sharing.most_common(_RELATED))
    result = TraceResult(_with_sets(loaded, flags, found.instances), len(leading), len(sharing), related)
    conclude(lease, loaded.run, result, traits=traits_of(loaded, leading))


def _with_sets(loaded: LoadedRun, flags: Sequence[Flag], causes: Sequence[Cause]) -> tuple[TracedInstance, ...]:
    rows = np.array([cause.row for cause in causes])
    held = {name: np.zeros(len(rows), bool) for name in (*FORMS, "neighbours")}
    for flag in flags:
        sets = Sets(loaded, flag.decision)
        held["neighbours"] |= np.isin(rows, [case.row for case in sets.explanation.twin.neighbours])
        for form in FORMS:
            held[form] |= np.isin(rows, sets.members(form))
    return tuple(
        TracedInstance(cause.row, cause.label, cause.score, tuple(name for name in held if held[name][place]))
        for place, cause in enumerate(causes)
    )
