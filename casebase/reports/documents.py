"""A stored report as files."""

from zoneinfo import ZoneInfo

import msgspec

from casebase import files
from casebase.access import Conflict
from casebase.models import Report


def file_name(report: Report, suffix: str) -> str:
    zone = ZoneInfo(report.content.period.time_zone)
    return f"casetrace-report-{report.start.astimezone(zone):%Y-%m-%d}-{report.id.hex[-6:]}.{suffix}"


def as_json(report: Report) -> bytes:
    return msgspec.json.format(msgspec.json.encode(report.content_json))


def as_pdf(report: Report) -> bytes:
    if fault := files.fault_of(report.project_id, report.pdf):
        raise Conflict(f"The report's PDF {fault}. Run `casetrace verify`.")
    return files.path_of(report.project_id, report.pdf).read_bytes()
