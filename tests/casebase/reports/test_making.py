import shutil
import subprocess
from collections import Counter
from dataclasses import replace
from datetime import date

import pytest

from casebase import analyses, decisions, erasure, files, flags, ledger, projects, promotions, remedies, typeset
from casebase.ledger import keys, triggers
from casebase.models import FlagState, SigningKey, Tile
from casebase.reports import documents, periods, records, tally
from casebase.reports.content import Group, Groups, Outcome, Ratio
from casebase.reports.layout import lay_out
from casebase.reports.summary import summarise
from casetrace.api.remedies import RemedyOptions
from casetrace.data.readers import read_inputs
from casetrace.explanations import ExplainOptions
from casetrace.recipes import Edits
from tests.conftest import finish
from workers import replaying


@pytest.fixture
def report_on(clock, project):
    """Make the report on these days of March 2031. The clock starts on the 10th, at noon."""

    def make(first=10, last=None):
        period = periods.of_days(date(2031, 3, first), date(2031, 3, last or first), "UTC")
        return records.result_of(finish(records.start_report(project, period, by=None)))

    return make


def submit(audit, path, **options):
    instances = read_inputs(path, audit.dataset.schema, labelled=False).instances
    given = {name: make(len(instances)) for name, make in options.items()}
    made = decisions.submit_decisions(audit.run, instances, ExplainOptions(), by=None, **given)
    finish(made[0].job)
    return list(made[0].job.decisions.select_related("explanation"))


def text_of(pdf):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on PATH")
    return subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True).stdout.decode()


def test_the_counts_are_those_of_the_periods_own_decisions(report_on, clock, loans, project, monkeypatch):
    monkeypatch.setattr(tally, "_PAGE", 70)
    loans.decide()
    projects.set_group_column(project, "region", by=None)
    clock.advance(days=2)
    made = submit(loans, loans.data, production_labels=lambda count: ["grant", None] * (count // 2))
    clock.advance(days=1)
    decisions.submit_decisions(loans.run, loans.instances, ExplainOptions(), by=None)
    clock.advance(days=1)
    loans.decide()
    content = report_on(12, 13).content
    found, results = content.findings, [(one, one.explanation.result) for one in made]

    assert (found.decisions.count, found.decisions.before) == (820, 20)
    assert {one.label: one.count for one in found.decisions.outcomes} == Counter(r.prediction for _, r in results)
    busy = [(place, one.count, one.before) for place, one in enumerate(found.decisions.timeline) if one.count]
    assert busy == [(12, 800, 20), (36, 20, 0)]
    differed = sum(one.production_label == "grant" != result.prediction for one, result in results)
    assert found.decisions.differed == found.runs.used[0].differed == Ratio(differed, 400)

    stats, sizes = found.explanations, sorted(result.longitudinal.size for _, result in results)
    assert stats.explained == Ratio(800, 820)
    assert stats.accuracy == Ratio(sum(one.outcome == result.prediction for one, result in results), 800)
    assert stats.fidelity.count == sum(one.outcome == result.longitudinal.label for one, result in results)
    assert stats.specific.count == sum(not result.longitudinal.broad for _, result in results)
    assert stats.median_size == sizes[399]
    assert all(band.count == sum(band.least <= size <= band.most for size in sizes) for band in stats.sizes)

    regions = Counter(line.split(",")[3] for line in loans.data.read_text().splitlines()[1:])
    assert {group.name: group.count for group in found.groups.named} == regions
    assert [one.result for one in found.replays] == ["identical"] * tally.SAMPLE
    assert {one.decision for one in found.replays} < {one.id for one in made}
    assert "20 decisions have no explanation." in content.summary.attention


def test_a_late_report_shows_flags_as_they_stood_at_the_periods_end(report_on, clock, loans, member):
    quick, slow, late = loans.flags[:3]
    clock.advance(hours=2)
    flags.set_flag_state(quick, FlagState.DISMISSED, by=None)
    flags.assign_flag(late, member("reviewer"), by=None)
    clock.advance(hours=4)
    flags.set_flag_state(slow, FlagState.UPHELD, by=None)
    clock.advance(days=2)
    flags.set_flag_state(late, FlagState.DISMISSED, by=None)
    clock.advance(days=1)

    first, third = report_on(10).content.findings.flags, report_on(12).content.findings.flags
    assert (first.raised, first.upheld, first.dismissed) == (len(loans.flags), 1, 1)
    assert (first.awaiting_review, first.awaiting_remedy) == (len(loans.flags) - 2, 1)
    assert [(one.flag, one.state, one.assignee) for one in first.oldest[:2]] == [
        (slow.id, "upheld", ""),
        (late.id, "open", "reviewer"),
    ]
    assert [round(wait / 3600) for wait in (first.to_review.median, first.to_review.longest)] == [4, 6]
    assert (third.raised, third.dismissed, round(third.to_close.median / 3600)) == (0, 1, 54)


def test_a_remedy_is_reported_with_its_verdict_its_approver_and_its_causes(report_on, clock, loans, member):
    promotions.promote(loans.run, by=None)
    for flag in loans.flags:
        flags.set_flag_state(flag, FlagState.UPHELD, by=None)
    trace = analyses.result_of(finish(analyses.start_trace(loans.flags, by=None)))
    rows = [one["row"] for one in trace.result["instances"]]
    remedy = remedies.propose_remedy(
        loans.flags, "fairer", RemedyOptions(), edits=Edits(tuple(rows[:3])), by=member("engineer")
    )
    finish(remedy.job)
    remedy.refresh_from_db()
    clock.advance(days=1)
    promotions.promote(remedy.child, by=member("reviewer"), force=True)
    clock.advance(days=2)

    proposed, promoted, after = (report_on(day).content for day in (10, 11, 12))
    (line,) = proposed.findings.remedies.latest
    assert (line.proposed_by, line.removed, line.verdict, line.approval) == ("engineer", 3, remedy.verdict, None)
    assert "1 run went live without a second person's approval." in proposed.summary.attention
    approval = promoted.findings.remedies.latest[0].approval
    assert (approval.by, approval.self_approved, approval.forced) == ("reviewer", False, remedy.verdict != "fixed")
    assert [span.run for span in promoted.findings.runs.live] == ["loans-1", "fairer"]
    assert [(use.run, use.version, use.instances) for use in after.findings.runs.used] == [("fairer", 2, 797)]
    assert not after.findings.remedies.count
    causes = promoted.findings.causes.instances
    assert [(one.row, one.traced) for one in causes] == [(row, len(loans.flags)) for row in rows[:10]]
    assert [one.edit for one in causes[:4]] == ["removed", "removed", "removed", None]


def test_a_report_holds_no_values_references_or_remarks(report_on, loans, project, tmp_path):
    projects.set_group_column(loans.run.project, "region", by=None)
    (queries := tmp_path / "private.csv").write_text(
        loans.data.read_text() + "Private-reference,77777.77,10,Private-island,grant\n"
    )
    decision = next(one for one in submit(loans, queries) if one.input.reference.startswith("Private"))
    expected = "refuse" if decision.explanation.prediction == "grant" else "grant"
    flag = flags.flag_decision(decision, by=None, expected=expected, reason="Private reason")
    flags.comment_on(flag, "Private comment", by=None)
    flags.set_flag_state(flag, FlagState.UPHELD, by=None)
    report = report_on()
    for text in (documents.as_json(report).decode(), text_of(documents.as_pdf(report))):
        assert "(all others)" in text or '"pooled": {' in text
        assert str(flag.id) in text
        assert "Private" not in text
        assert "77777" not in text


def test_a_run_that_learnt_from_an_erased_instance_needs_attention(report_on, loans):
    row = loans.decisions[0].explanation.result.twin.neighbours[0].row
    erasure.erase_instances(loans.dataset, [row], by=None)
    erasure.erase_decisions(loans.decisions[1:2], by=None)
    content = report_on().content
    assert content.summary.attention == ("Run “loans-1” learnt from 1 instance since erased on request.",)
    assert content.findings.runs.erasures == 2
    assert "erased" in {one.result for one in content.findings.replays}


def test_a_quiet_period_gets_a_report_that_says_so(report_on, clock, shapes):
    shapes.decide()
    clock.advance(days=2)
    report = report_on(11)
    text = text_of(documents.as_pdf(report))
    assert "This was a quiet period: no decisions were submitted. The period before had 20." in text
    assert "Submissions have stopped" in text
    assert "only the decisions that were submitted" in text
    assert not report.content.findings.ledger.faults
    assert all(line in text.splitlines() for line in report.content.findings.ledger.checkpoint.splitlines())


def test_damage_and_a_run_that_cannot_be_loaded_are_findings_and_stop_no_report(report_on, loans, monkeypatch):
    loans.decide()
    with monkeypatch.context() as gone:
        gone.setattr(replaying, "load", lambda run: __import__("a_factory_that_was_uninstalled"))
        assert {one.result for one in report_on().content.findings.replays} == {"failed"}
    files.path_of(loans.run.project_id, loans.run.checkpoints.last().weights).write_bytes(b"other weights")
    assert "20 replayed decisions did not come out as recorded." in report_on().content.summary.attention


def test_a_ledger_that_was_tampered_with_heads_what_needs_attention(report_on):
    ledger.seal()
    with triggers.lifted():
        Tile.objects.all().delete()
    assert "does not match its signed checkpoint" in report_on().content.summary.attention[0]


def test_a_lost_key_is_reported(report_on, clock, member):
    ledger.seal()
    keys.path_of(SigningKey.objects.get().public).unlink()
    member("viewer")
    clock.advance(hours=1)
    assert report_on().content.summary.attention == (
        "The machine that made this report does not hold the key that signs the ledger.",
        "No signed checkpoint covers 1 entry of the ledger.",
    )


def test_a_group_is_remarked_on_only_if_it_trails_by_more_than_chance(report_on):
    content = report_on().content

    def attention(*rights):
        named = tuple(Group(f"group {n}", right.of, {}, 0, right) for n, right in enumerate(rights))
        return summarise(replace(content.findings, groups=Groups("sex", named, None)), content.period).attention

    assert not attention(Ratio(10, 10), Ratio(8, 10))
    assert not attention(Ratio(90_000, 100_000), Ratio(89_000, 100_000))
    assert "sex is “group 1” (80.0%)" in attention(Ratio(195, 200), Ratio(160, 200))[0]


def test_labels_that_look_like_markup_stay_text_in_the_pdf(report_on, loans):
    loans.decide()
    content = report_on().content
    labels = ['#panic("no")', "*$x$ <b> @r \\", "одобрено", "a\nb\u202e", "x" * 5000, *map(str, range(300))]
    outcomes = tuple(Outcome(label, 1, 0, Ratio(0, 0)) for label in labels)
    found = replace(content.findings, decisions=replace(content.findings.decisions, outcomes=outcomes))
    text = text_of(typeset.pdf("report", lay_out(replace(content, findings=found))))
    assert all(label in text for label in [*labels[:3], "a\ufffdb\ufffd", "293 other labels"])
