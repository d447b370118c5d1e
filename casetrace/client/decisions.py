"""Decisions, their explanations, and flags."""

import base64
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack
from uuid import uuid4

import msgspec
import numpy as np

from casetrace.api.decisions import (
    MAX_LISTED,
    Assignment,
    Batch,
    CommentSummary,
    DecisionSummary,
    FlagStateChange,
    FlagSummary,
    InputSummary,
    NewComment,
    NewFlag,
    NewOutcome,
    SetMember,
    SetPage,
    Submission,
)
from casetrace.api.envelopes import MAX_LIMIT
from casetrace.client.base import PAGE, Base, File, Id, packed
from casetrace.client.transport import encode, segment
from casetrace.explanations import Detail, Weighting
from casetrace.longitudinal.index import Form

_BATCH_BYTES = 32 << 20
_WAIT = 10


class TwinOptions(TypedDict, total=False):
    top: int
    weighting: Weighting
    layer: str


class Options(TwinOptions, total=False):
    run: str
    epsilon: float


class Decisions(Base):
    """An input is a table's row as a mapping, an array, or an image file's Path or bytes.

    Each submission has an idempotency `key`, so that a retry makes no second decision. Give your own to be as safe
    across restarts of your program. Without `wait`, decisions come back as soon as they are accepted.
    """

    def decide(
        self,
        input: object,
        *,
        reference: str | None = None,
        production_label: str | None = None,
        outcome: str | None = None,
        key: str | None = None,
        wait: bool = True,
        **options: Unpack[Options],
    ) -> DecisionSummary:
        known = {"reference": reference, "production_label": production_label, "outcome": outcome}
        body, query = {"input": _record(input), **known, **options}, {"wait": _WAIT * wait}
        found = self.transport.call(
            "POST", "decisions/", DecisionSummary, body=body, query=query, key=key or uuid4().hex
        )
        return self._explained([found])[0] if wait else found

    def decide_all(
        self, inputs: Iterable[object], *, key: str | None = None, wait: bool = True, **options: Unpack[Options]
    ) -> list[DecisionSummary]:
        """Take inputs, Submissions or a DataFrame. Each 32 MiB or 2,000 go in one request, which is all or none."""
        rows: Any = inputs
        rows = rows.to_dict("records") if hasattr(rows, "columns") else rows
        key, accepted = key or uuid4().hex, []
        for number, batch in enumerate(_batches(rows, min(MAX_LIMIT, MAX_LISTED // max(options.get("top", 1), 1)))):
            body = {"decisions": batch, **options}
            accepted += self.transport.call(
                "POST", "decisions/batch/", Batch, body=body, key=f"{key}-{number}"
            ).decisions
        return self._explained(accepted) if wait else accepted

    def decide_file(
        self, file: File, *, key: str | None = None, wait: bool = True, **options: Unpack[Options]
    ) -> Batch:
        with packed(file) as path:
            batch = self.transport.call(
                "POST", "decisions/file/", Batch, file=path, query=options, key=key or uuid4().hex
            )
        return Batch(self._explained(batch.decisions), batch.notes) if wait else batch

    def _explained(self, accepted: Sequence[DecisionSummary]) -> list[DecisionSummary]:
        found = {one.decision: one for one in accepted}
        for job in dict.fromkeys(one.job for one in accepted if one.state in ("pending", "failed")):
            self.wait(job)
            found |= {one.decision: one for one in self.decisions(job=job)}
        return [found[one.decision] for one in accepted]

    def decision(self, decision: Id) -> DecisionSummary:
        return self._get(f"decisions/{segment(decision)}/", DecisionSummary)

    def decisions(self, **filters: object) -> Iterator[DecisionSummary]:
        """`review="unreviewed", order="doubtful"` is the review queue."""
        return self._list("decisions/", DecisionSummary, filters)

    def input(self, decision: Id) -> dict[str, Any] | list[Any] | str:
        return self._get(f"decisions/{segment(decision)}/input/", InputSummary).input

    def record_outcome(self, decision: Id, outcome: str) -> DecisionSummary:
        return self._put(f"decisions/{segment(decision)}/outcome/", DecisionSummary, NewOutcome(outcome))

    def confirm(self, decision: Id) -> DecisionSummary:
        return self._post(f"decisions/{segment(decision)}/confirm/", DecisionSummary)

    def detail(self, decision: Id, **options: Unpack[TwinOptions]) -> Detail:
        """The twin under any weighting, with contributions or activation maps."""
        return self._computed(f"decisions/{segment(decision)}/detail/", Detail, **options)

    def set_members(
        self,
        decision: Id,
        form: Form = "longitudinal",
        *,
        epsilon: float | None = None,
        label: str | None = None,
        **options: Unpack[TwinOptions],
    ) -> Iterator[SetMember]:
        """The members of an explainer set, nearest by twin distance first."""
        path, cursor = f"decisions/{segment(decision)}/sets/{form}/", None
        while True:
            page = self._computed(path, SetPage, epsilon=epsilon, label=label, cursor=cursor, limit=PAGE, **options)
            yield from page.members
            if (cursor := page.next) is None:
                return

    def flag(self, decision: Id, *, expected: str, reason: str) -> FlagSummary:
        """Flag a decision as unwarranted."""
        return self._post(f"decisions/{segment(decision)}/flags/", FlagSummary, NewFlag(expected, reason))

    def flags(self, **filters: object) -> Iterator[FlagSummary]:
        return self._list("flags/", FlagSummary, filters)

    def set_flag_state(self, flag: Id, state: Literal["open", "upheld", "dismissed"]) -> FlagSummary:
        return self._put(f"flags/{segment(flag)}/state/", FlagSummary, FlagStateChange(state))

    def assign(self, flag: Id, assignee: str | None) -> FlagSummary:
        return self._put(f"flags/{segment(flag)}/assignee/", FlagSummary, Assignment(assignee))

    def comment(self, flag: Id, text: str) -> CommentSummary:
        return self._post(f"flags/{segment(flag)}/comments/", CommentSummary, NewComment(text))

    def comments(self, flag: Id) -> Iterator[CommentSummary]:
        return self._list(f"flags/{segment(flag)}/comments/", CommentSummary)


def _record(input: Any) -> object:
    if isinstance(input, Path | bytes):
        return base64.b64encode(input.read_bytes() if isinstance(input, Path) else input).decode()
    if isinstance(input, Mapping) or hasattr(input, "to_dict"):
        # JSON has no infinity, and it would otherwise arrive as a missing value.
        return {str(name): str(value) if _infinite(value) else value for name, value in input.items()}
    return input


def _infinite(value: Any) -> bool:
    return isinstance(value, float | np.floating) and math.isinf(value)


def _batches(inputs: Iterable[object], most: int) -> Iterator[list[msgspec.Raw]]:
    batch: list[msgspec.Raw] = []
    size = 0
    for one in inputs:
        fields = vars(one) if isinstance(one, Submission) else {"input": one}
        encoded = encode(fields | {"input": _record(fields["input"])})
        if batch and (len(batch) == most or size + len(encoded) > _BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(msgspec.Raw(encoded))
        size += len(encoded)
    if batch:
        yield batch
