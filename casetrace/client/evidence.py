"""The ledger, a decision's evidence, erasures and reports."""

from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path

import msgspec

from casetrace.api.evidence import EntrySummary, Erased, ErasureSummary, LedgerState, NewErasure, Retraining, Verified
from casetrace.api.reports import NewReport, NewSchedule, ReportSummary, ScheduleChange, ScheduleSummary
from casetrace.api.runs import RunDetail
from casetrace.client.base import Base, File, Id
from casetrace.client.transport import segment
from casetrace.evidence.replays import Replay


class Evidence(Base):
    def ledger(self) -> LedgerState:
        """The latest signed checkpoint. Keep it where the server's operator cannot change it."""
        return self._get("ledger/", LedgerState)

    def ledger_entries(self, **filters: object) -> Iterator[EntrySummary]:
        return self._list("ledger/entries/", EntrySummary, filters)

    def verify(self) -> Verified:
        return msgspec.convert(self._done("ledger/verify/", repeatable=True), Verified)

    def replay(self, decision: Id) -> Replay:
        """Compute a decision again, and compare."""
        found = self._done(f"decisions/{segment(decision)}/replay/", repeatable=True)
        return msgspec.convert(found["replays"][0], Replay)

    def export_evidence(self, decision: Id, out: File) -> Path:
        """Save the zip that `casetrace evidence check` verifies with no database."""
        return self.transport.download(f"decisions/{segment(decision)}/evidence.zip", Path(out))

    def export_notice(self, decision: Id, out: File) -> Path:
        """Save a PDF for the person affected."""
        return self.transport.download(f"decisions/{segment(decision)}/notice.pdf", Path(out))

    def erase(self, what: NewErasure) -> list[ErasureSummary]:
        """It cannot be undone."""
        return self.transport.call("POST", "erasures/", Erased, body=what, repeatable=True).erasures

    def erasures(self) -> Iterator[ErasureSummary]:
        return self._list("erasures/", ErasureSummary)

    def retrain(self, run: str, name: str) -> RunDetail:
        """Train a run again without the instances that have been erased since."""
        self._done(f"runs/{segment(run)}/retrain/", Retraining(name))
        return self._get(f"runs/{segment(name)}/", RunDetail)

    def report(self, first: date | None = None, last: date | None = None, time_zone: str = "UTC") -> ReportSummary:
        """Make a report on whole days: by default, the last thirty."""
        made = self._done("reports/", NewReport(first, last, time_zone))
        return self._get(f"reports/{made['report']}/", ReportSummary)

    def reports(self) -> Iterator[ReportSummary]:
        return self._list("reports/", ReportSummary)

    def export_report(self, report: Id, out: File) -> Path:
        """Save its PDF."""
        return self.transport.download(f"reports/{segment(report)}/report.pdf", Path(out))

    def schedules(self) -> Iterator[ScheduleSummary]:
        return self._list("schedules/", ScheduleSummary)

    def add_schedule(
        self, name: str, cron: str, time_zone: str = "UTC", recipients: Sequence[str] = ()
    ) -> ScheduleSummary:
        return self._post("schedules/", ScheduleSummary, NewSchedule(name, cron, time_zone, tuple(recipients)))

    def edit_schedule(self, schedule: Id, change: ScheduleChange) -> ScheduleSummary:
        return self.transport.call("PATCH", f"schedules/{segment(schedule)}/", ScheduleSummary, body=change)

    def remove_schedule(self, schedule: Id) -> None:
        self.transport.send("DELETE", f"schedules/{segment(schedule)}/")
