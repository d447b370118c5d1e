"""Commands that back a case base up and restore it."""

from pathlib import Path

import click

from auditor.cli.base import NEW_FILE, Output, command, progress_bars
from auditor.cli.ledger import FILE, anchor_options, read_anchors, report
from casebase import backups, restoring
from casebase.ledger import keys
from casebase.storage import drafting


@command(seals=False)
@click.argument("file", type=NEW_FILE)
def backup(file: Path) -> Output:
    """Write every project's rows and files to one zip, while the service runs. The keys are not in it."""
    with progress_bars() as draw, drafting(file) as draft:
        made = backups.back_up(draft, draw)
    lines = [f"The stored file {name} is missing." for name in made.missing]
    lines.append(f"Wrote {made.rows:,} rows and {made.files:,} files to {file}. Keep a copy of {keys.folder()} apart.")
    data = {"file": str(file), "rows": made.rows, "files": made.files, "missing": made.missing}
    return Output(data | {"checkpoint": made.checkpoint}, "\n".join(lines), ok=not made.missing)


@command(seals=False)
@click.argument("file", type=FILE)
@click.option(
    "--keys",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A copy of the old keys folder. Without the old key, a new one takes over, and the ledger shows that.",
)
@anchor_options
def restore(file: Path, folder: Path | None, saved: tuple[Path, ...], key: Path | None) -> Output:
    """Restore a backup into an empty case base, on SQLite or PostgreSQL, and verify it."""
    checkpoints, trusted = read_anchors(saved, key)
    with progress_bars() as draw:
        return report(restoring.restore(file, folder, checkpoints, trusted, draw))
