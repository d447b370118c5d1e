"""Commands on one decision's evidence."""

from collections.abc import Iterator
from pathlib import Path

import click

from auditor.cli.base import NEW_FILE, Output, command, subgroup, table, wait
from auditor.cli.ledger import FILE, read_as
from casebase import bundles, names, notices, replays
from casebase.access import OPERATOR
from casebase.models import Project
from casetrace.evidence.bundles import check_bundle
from casetrace.evidence.signatures import PublicKey

group = subgroup("evidence", "Hand over one decision's evidence, and check it on any machine.")


@command()
@click.argument("decisions", metavar="DECISION...", nargs=-1, required=True)
def replay(project: Project, decisions: tuple[str, ...]) -> Iterator[Output]:
    """Compute decisions and their explanations again from the stored checkpoints and data."""
    chosen = [names.by_id(project.decision_set.all(), decision) for decision in decisions]
    for found in replays.results_of(wait(replays.start_replay(chosen, by=OPERATOR))):
        lines = [f"Decision {found.decision}: {found.result}", found.summary]
        rows = [(one.field, one.stored, one.fresh, "near tie" if one.near_tie else "") for one in found.differences]
        lines += [table(("what", "recorded", "now", ""), rows)] if rows else []
        yield Output(found, "\n".join(lines), found.holds)


@command(group)
@click.argument("decision")
@click.option("--out", type=NEW_FILE, required=True, help="The zip to write.")
def export(project: Project, decision: str, out: Path) -> Output:
    """Write a zip of a decision's input, explanation, flags and remedies, with their proofs."""
    out.write_bytes(bundles.bundle_of(names.by_id(project.decision_set.all(), decision), by=OPERATOR))
    return Output({"file": str(out)}, f"Wrote {out}. Checking it takes the key that `casetrace ledger key` prints.")


@command(group, database=False)
@click.argument("bundle", metavar="ZIP", type=FILE)
@click.option("--key", type=FILE, required=True, help="The ledger's public key, got by another route than the zip.")
def check(bundle: Path, key: Path) -> Output:
    """Check a decision's evidence. It needs no database."""
    found = check_bundle(bundle, read_as(PublicKey.parse, key))
    if not found.ok:
        return Output(found, "\n".join([*found.problems, "NOT VERIFIED."]), ok=False)
    lines = [
        f"Verified against the checkpoint signed at {found.signed:%F %T} UTC.",
        f'Decision {found.decision}: run "{found.run}" decided {found.prediction or "nothing"}.',
        f"Flags: {found.flags}. Remedies: {found.remedies}." + (" Its input was erased." if found.erased else ""),
    ]
    return Output(found, "\n".join(lines))


@command(group)
@click.argument("decision")
@click.option("--out", type=NEW_FILE, required=True, help="The PDF to write.")
def notice(project: Project, decision: str, out: Path) -> Output:
    """Write a one-page notice for the person affected."""
    chosen = names.by_id(project.decision_set.all(), decision)
    if job := notices.prepare(chosen, by=OPERATOR):
        wait(job)
    out.write_bytes(notices.notice_pdf(chosen, by=OPERATOR))
    return Output({"file": str(out)}, f"Wrote {out}.")
