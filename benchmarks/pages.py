"""Compare every page and API list at 400,000 instances and 100,000 decisions with the same at the demo's size.

    python -m benchmarks.pages [--keep FOLDER] [--only TEXT]

Each size is a case base of its own, on SQLite, filled from the demo's loan table through the functions that people
use. To save time, 4,000 of the large one's decisions are really explained, and the rest repeat those inputs and
results as records of their own. Requests go through Django's test client, so the figures leave out the network.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIZES = {"demo": (8_000, 400), "large": (400_000, 100_000)}
TARGET = 3
_EXPLAINED = 4_000
_REPEATS = 7

PAGES = """
    / queue/ queue/?prediction=declined queue/?search=99 queue/?wrong=true queue/?mismatch=true queue/?page=10
    decisions/ decisions/?review=flagged decisions/?search={reference} decisions/?run=baseline decisions/new/
    decisions/{decision}/ decisions/{decision}/next/ decisions/{decision}/twin/ decisions/{decision}/set/?page=2
    decisions/{decision}/set/?form=negative flags/ flags/{flag}/ traces/{trace}/ remedies/ remedies/new/?flag={flag}
    remedies/{remedy}/ datasets/ datasets/loans/ datasets/loans/?column=income&low=50000 datasets/loans/?id=77
    datasets/loans/?column=sex&value=female&label=approved datasets/loans/versions/2/ datasets/loans/instances/{row}/
    datasets/loans/instances/{row}/?held=positive runs/ runs/baseline/ runs/baseline/map/ runs/baseline/suspects/
    runs/baseline/evaluation/ jobs/ members/ tokens/ ledger/ reports/
"""
LISTS = """
    overview/ decisions/ decisions/?order=doubtful&review=unreviewed decisions/?reference={reference}
    decisions/{decision}/sets/longitudinal/ flags/ remedies/ analyses/ jobs/ datasets/ runs/ promotions/
    datasets/loans/versions/1/instances/ runs/baseline/map/ runs/baseline/instances/{row}/decisions/ ledger/entries/
"""


def _enlarged(source, target, rows, seed):
    """Draw rows from a file, and nudge their amounts so that no two are alike."""
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(seed)
    table = pd.read_csv(source).sample(rows, replace=True, random_state=random)
    for column in ("income", "amount", "other debt"):
        table[column] = (table[column] * random.normal(1, 0.05, rows)).round()
    table.assign(id=[f"{target.stem}-{row}" for row in range(rows)]).to_csv(target, index=False)
    return target


def fill(folder, instances, decided):
    import numpy as np
    from django.db import transaction

    from auditor.demo import samples
    from casebase import analyses, datasets, decisions, flags, ledger, projects, promotions, remedies, runs, uploads
    from casebase.models import Job
    from casetrace.api.remedies import RemedyOptions
    from casetrace.data.readers import read_inputs
    from casetrace.data.schema import ReadOptions
    from casetrace.explanations import ExplainOptions
    from casetrace.recipes import Architecture, DecisionRule, Edits, Recipe
    from workers.embedded import see_through as finish

    project, sample = projects.create_project("bench", by=projects.create_user("owner")[0]), samples.loans(folder)
    upload = uploads.receive_path(project, _enlarged(sample.dataset, folder / "past.csv", instances, 0), by=None)
    finish(datasets.start_import(upload, "loans", ReadOptions(), by=None))
    dataset, recipe = project.dataset_set.get(), Recipe(batch_size=instances // 100, lr=0.005)
    finish(runs.start_training(dataset, "baseline", Architecture(hidden=(32,)), recipe, DecisionRule(), by=None))
    run, options, real = project.run_set.get(), ExplainOptions(), min(decided, _EXPLAINED)
    promotions.promote(run, by=None)
    queries = read_inputs(_enlarged(sample.queries, folder / "new.csv", real, 1), dataset.schema, labelled=True)
    for job in {one.job for one in decisions.submit_decisions(run, queries.instances, options, by=None)}:
        finish(job)
    made = list(run.decisions.select_related("explanation").order_by("id"))
    wrong = [one for one in made if one.explanation.prediction != one.outcome]
    raised = [flags.flag_decision(one, by=None, expected=one.outcome, reason="Unwarranted.") for one in wrong]
    trace = analyses.result_of(finish(analyses.start_trace(raised[:1], by=None)))
    edits = Edits(tuple(one["row"] for one in trace.result["instances"]))
    finish(remedies.propose_remedy(raised[:1], "fix", RemedyOptions(), by=None, edits=edits).job)
    finish(analyses.start_suspects(run, by=None))
    finish(decisions.start_detail(raised[0].decision, options, by=None))
    results, batch = [one.explanation.result for one in made], queries.instances.take(np.arange(real))
    for start in range(real, decided, real):
        references = [f"new-{row}" for row in range(start, start + real)]
        again = decisions.submit_decisions(run, batch, options, by=None, references=references)
        decisions.add_explanations(run, again, results, options, by=None)
        Job.objects.filter(state="queued", kind="explain").update(state="done")
    with transaction.atomic():
        for one in run.decisions.filter(review="unreviewed").order_by("explanation__confidence")[: decided // 100]:
            decisions.confirm_decision(one, by=None)
    ledger.seal()


def measure(only):
    """Return each address's median milliseconds, of wall clock and of CPU, and its number of queries."""
    from django.contrib.auth.models import User
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    from casebase.models import Analysis, Flag, Remedy

    client, flag = Client(SERVER_NAME="localhost"), Flag.objects.earliest("id")
    client.force_login(User.objects.get())
    places = {
        "flag": flag.pk,
        "decision": flag.decision_id,
        "reference": flag.decision.input.reference,
        "row": flag.decision.explanation.result.twin.neighbours[0].row,
        "trace": Analysis.objects.get(kind="trace").pk,
        "remedy": Remedy.objects.get().pk,
    }
    paths = [f"/projects/bench/{path.lstrip('/')}" for path in PAGES.split()]
    paths += [f"/api/v1/projects/bench/{path}" for path in LISTS.split()]
    found = {}
    for path in (path for path in paths if only in path):
        address, times = path.format(**places), []
        for _ in range(1 + _REPEATS):
            wall, cpu = time.perf_counter(), time.process_time()
            response = client.get(address)
            times.append((time.perf_counter() - wall, time.process_time() - cpu))
            assert response.status_code in (200, 302), f"{address} answered {response.status_code}"
        with CaptureQueriesContext(connection) as queries:
            client.get(address)
        found[path] = [*(1000 * statistics.median(kind) for kind in zip(*times[1:], strict=True)), len(queries)]
    return found


def in_home(size, only):
    import django

    django.setup()
    from django.conf import settings

    from auditor.cli.base import set_up

    set_up()
    if not (filled := settings.CASETRACE_HOME / "filled").exists():
        with tempfile.TemporaryDirectory() as folder:
            fill(Path(folder), *SIZES[size])
        filled.touch()
    print(json.dumps(measure(only)))


def compare(folder, only):
    found = []
    for size in SIZES:
        env = {name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "REDIS_URL")}
        env |= {"CASETRACE_HOME": str(folder / size), "DJANGO_SETTINGS_MODULE": "auditor.settings"}
        command = [sys.executable, "-m", "benchmarks.pages", "--size", size, "--only", only]
        found.append(json.loads(subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True).stdout))
    print("| address | demo, ms | large, ms | ratio | ratio of CPU time | queries |\n" + "| --- " * 6 + "|")
    missed = 0
    for path, (wall, cpu, queries) in found[0].items():
        large_wall, large_cpu, large_queries = found[1][path]
        missed += large_wall > TARGET * wall or large_queries > queries
        name = path.replace("/projects/bench", "")
        ratios = f"{large_wall / wall:.1f} | {large_cpu / cpu:.1f} ({cpu:.0f} to {large_cpu:.0f} ms)"
        print(f"| {name} | {wall:.0f} | {large_wall:.0f} | {ratios} | {queries}, {large_queries} |")
    print(f"\n{missed} of {len(found[0])} take more than {TARGET} times as long, or more queries.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--keep", type=Path, help="keep the case bases here, to measure again without filling them")
    parser.add_argument("--only", default="", help="measure only the addresses that hold this text")
    parser.add_argument("--size", choices=SIZES, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.size:
        in_home(arguments.size, arguments.only)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            compare(arguments.keep or Path(scratch), arguments.only)
