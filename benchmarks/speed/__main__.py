"""Print a Markdown table of the library's speed beside its peers'. Every pair of results is checked to be equal.

python -m benchmarks.speed DATA_FOLDER [--scratch FOLDER] [--only NAME]...
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import faiss
import torch
from threadpoolctl import threadpool_limits

from benchmarks import datasets
from benchmarks.papers import runs
from benchmarks.speed import sets, twins
from benchmarks.speed.timing import Race

PARTS = ("equations", "unlike", "first", "sets", "index", "search")


def races(data: Path, scratch: Path, parts: tuple[str, ...]) -> Iterator[Race]:
    if "equations" in parts:
        equations = datasets.equations()
        yield sets.against_faiss(runs.equations_mlp(scratch, equations), equations, 50)
    if "unlike" in parts:
        yield sets.against_scipy()
    digits = datasets.mnist(data)
    audit = runs.mnist_cnn(scratch, digits)
    if "first" in parts:
        race, audit = twins.first_explanation(audit, digits, scratch / "mnist")
        yield race
    if "sets" in parts:
        yield sets.against_faiss(audit, digits, 10)
    if "index" in parts:
        yield twins.indexing(audit, digits)
    if "search" in parts:
        yield from twins.searching(audit, digits)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--scratch", type=click.Path(path_type=Path), help="Keep trained checkpoints here, to use again.")
@click.option("--only", type=click.Choice(PARTS), multiple=True)
@click.option("--threads", default=torch.get_num_threads(), help="For torch, faiss and NumPy alike.")
def main(data: Path, scratch: Path | None, only: tuple[str, ...], threads: int) -> None:
    torch.set_num_threads(threads)
    faiss.omp_set_num_threads(threads)
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "the CPU"
    print(f"Networks on {device}, {threads} thread(s).\n\n{Race.HEAD}")
    with TemporaryDirectory() as temporary, threadpool_limits(threads):
        for race in races(data, scratch or Path(temporary), only or PARTS):
            print(race, flush=True)


if __name__ == "__main__":
    main()
