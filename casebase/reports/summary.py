"""What a manager reads: a few sentences, and what needs somebody's attention."""

from collections import Counter
from collections.abc import Iterator

from casebase.reports.content import Findings, Outcome, Period, Summary
from casebase.reports.words import counted, duration, listed, out_of, percent, shown

SCOPE = (
    "This report covers only the decisions that were submitted to Casetrace. "
    "It knows nothing of those that production made and did not submit."
)
REPLAYS = {
    "identical": "identical",
    "near-tie": "the same but for rounding",
    "erased": "partly erased on request",
    "different": "different",
    "failed": "impossible to compute",
}
_OVERDUE_DAYS = 30
_SHIFT, _ENOUGH = 0.1, 100
"""A label's share is remarked on if it moves by this much, between periods with this many decisions each."""


def summarise(found: Findings, period: Period) -> Summary:
    points = (*_decisions(found), *_runs(found), *_explanations(found), *_oversight(found), *_replays(found))
    return Summary(points, tuple(_attention(found, period)), SCOPE)


def label_of(found: Findings, label: str) -> str:
    return shown(found.label_names.get(label, label))


def _decisions(found: Findings) -> Iterator[str]:
    count, before = found.decisions.count, f"{found.decisions.before:,}" if found.decisions.before else "none"
    if not count:
        yield f"This was a quiet period: no decisions were submitted. The period before had {before}."
        return
    text = f"{counted(count, 'decision was', 'decisions were')} submitted, against {before} in the period before."
    if explained := found.explanations.explained.count:
        most = found.decisions.outcomes[0]
        text += f" The most frequent outcome was “{label_of(found, most.label)}” ({percent(most.count / explained)})."
    yield text


def _runs(found: Findings) -> Iterator[str]:
    live = [f"“{span.run}”" for span in found.runs.live]
    if not live:
        yield "No run (trained model) was live."
    elif len(live) == 1:
        yield f"The live run (the model in use) was {live[0]}."
    else:
        yield f"The live run (the model in use) changed {counted(len(live) - 1, 'time')}, from {live[0]} to {live[-1]}."


def _explanations(found: Findings) -> Iterator[str]:
    explained, accuracy = found.explanations.explained, found.explanations.accuracy
    if explained.of:
        yield (
            f"{out_of(explained)} were explained by training instances."
            if explained.count < explained.of
            else ("Every decision was explained by training instances.")
        )
    if accuracy.of:
        yield f"Where the true outcome is known, the model was right in {out_of(accuracy)}."


def _oversight(found: Findings) -> Iterator[str]:
    flags, remedies = found.flags, found.remedies
    text = f"Reviewers raised {counted(flags.raised, 'flag')}." if flags.raised else "No flags were raised."
    settled = {"upheld": flags.upheld, "dismissed": flags.dismissed, "remedied": flags.remedied}
    if done := [f"{count:,} {state}" for state, count in settled.items() if count]:
        text += f" Of new and earlier flags, the period saw {listed(done)}."
    if still := flags.awaiting_review + flags.awaiting_remedy:
        text += f" {counted(still, 'is', 'are')} still open."
    yield text
    if remedies.count:
        yield (
            f"{counted(remedies.count, 'remedy was', 'remedies were')} worked on: "
            f"{remedies.verdicts.get('fixed', 0):,} judged to have fixed the flagged decisions, "
            f"and {remedies.approved:,} approved to go live."
        )


def _replays(found: Findings) -> Iterator[str]:
    results = Counter(one.result for one in found.replays)
    if set(results) == {"identical"}:
        yield f"A sample of {counted(results.total(), 'decision')} was computed again, and came out identical."
    elif results:
        parts = [f"{results[result]} {words}" for result, words in REPLAYS.items() if result in results]  # type: ignore[index]
        yield f"A sample of {counted(results.total(), 'decision')} was computed again: {listed(parts)}."


def _attention(found: Findings, period: Period) -> Iterator[str]:
    yield from found.ledger.faults
    if failed := sum(one.result in ("different", "failed") for one in found.replays):
        yield f"{counted(failed, 'replayed decision')} did not come out as recorded."
    if found.ledger.new_keys:
        yield "The ledger's signing key was changed."
    if found.decisions.differed.count:
        yield f"Production's own label differed from the audited model's in {out_of(found.decisions.differed)}."
    if missing := found.explanations.explained.of - found.explanations.explained.count:
        yield f"{counted(missing, 'decision has', 'decisions have')} no explanation."
    if found.decisions.before and not found.decisions.count:
        yield "Submissions have stopped. Check that production still sends its decisions."
    yield from _shift(found)
    if found.flags.oldest and (age := period.end - found.flags.oldest[0].raised).days >= _OVERDUE_DAYS:
        yield f"The oldest open flag has waited {duration(age.total_seconds())}."
    if found.runs.forced:
        yield f"{counted(found.runs.forced, 'promotion')} overruled objections."
    if found.runs.self_approved:
        yield f"{counted(found.runs.self_approved, 'run')} went live without a second person's approval."


def _shift(found: Findings) -> Iterator[str]:
    outcomes = found.decisions.outcomes
    now, before = sum(one.count for one in outcomes), sum(one.before for one in outcomes)
    if min(now, before) < _ENOUGH:
        return

    def moved(outcome: Outcome) -> float:
        return abs(outcome.count / now - outcome.before / before)

    if moved(most := max(outcomes, key=moved)) >= _SHIFT:
        label = label_of(found, most.label)
        yield f"The share of “{label}” moved from {percent(most.before / before)} to {percent(most.count / now)}."
