"""Time one report on many decisions, in a case base that is thrown away unless CASETRACE_HOME names one.

python -m benchmarks.reports [--decisions N]

The decisions repeat 800 that were really explained, and are spread over the last thirty days.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from itertools import cycle, islice
from pathlib import Path

import click
import django


def fill(project, count: int, folder: Path) -> None:
    from django.db import transaction
    from django.utils import timezone

    from casebase import datasets, decisions, ledger, projects, runs, uploads
    from casebase.models import Decision
    from casetrace.data.readers import read_inputs
    from casetrace.data.schema import ReadOptions
    from casetrace.explanations import ExplainOptions
    from casetrace.recipes import Architecture, DecisionRule, Recipe
    from tests.samples import write_loans
    from workers.embedded import see_through

    data, _ = write_loans(folder)
    see_through(datasets.start_import(uploads.receive_path(project, data, by=None), "loans", ReadOptions(), by=None))
    dataset = project.dataset_set.get()
    see_through(runs.start_training(dataset, "baseline", Architecture(), Recipe(), DecisionRule(), by=None))
    projects.set_group_column(project, "region", by=None)
    run, instances = project.run_set.get(), read_inputs(data, dataset.schema, labelled=True).instances
    see_through(decisions.submit_decisions(run, instances, ExplainOptions(), by=None)[0].job)
    real, now = list(run.decisions.select_related("explanation")), timezone.now()
    copies = enumerate(islice(cycle(real), count - len(real)))
    while batch := list(islice(copies, 2000)):
        made = [
            Decision(
                project=project,
                run=run,
                input_id=one.input_id,
                job_id=one.job_id,
                outcome=one.outcome,
                created=now - timedelta(days=29) * (1 - number / count),
            )
            for number, one in batch
        ]
        with transaction.atomic():
            ledger.record_all("decision.submitted", made, by=None)
            results = [one.explanation.result for _, one in batch]
            decisions.add_explanations(run, made, results, ExplainOptions(), by=None)
    ledger.seal()


@click.command(help=__doc__)
@click.option("--decisions", "count", type=click.IntRange(800), default=1_000_000, show_default=True)
def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.setdefault("CASETRACE_HOME", folder)
        os.environ["DJANGO_SETTINGS_MODULE"] = "auditor.settings"
        django.setup()
        from auditor.cli.base import find_project, set_up

        set_up()
        project = find_project("benchmark", creates=True)
        if not project.decision_set.exists():
            fill(project, count, Path(folder))
        command = [sys.executable, "-m", "auditor", "report", "--project", project.name]
        started = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        wall, usage = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
        print(
            f"{project.decision_set.count():,} decisions: {wall:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} CPU s, "
            f"{usage.ru_maxrss / 1024:.0f} MiB at most"
        )


if __name__ == "__main__":
    main()
