"""Check that a GPU gives the CPU's answers on MNIST, and time both. It exits with an error if they differ.

python -m benchmarks.gpu DATA_FOLDER
"""

import sys
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks.speed.timing import timed
from casetrace.comparison import differences
from casetrace.explainer import Explainer
from casetrace.explanations import WEIGHTINGS, ExplainOptions
from casetrace.networks.architectures import build
from casetrace.networks.inputs import Inputs, Labelled, TrainingSet
from casetrace.networks.network import History
from casetrace.networks.training import train
from casetrace.recipes import Architecture, Recipe


def main(folder: Path) -> bool:
    with np.load(folder / "mnist.npz") as file:
        x, y, queries = Inputs.of(file["x_train"][:, None]), file["y_train"], Inputs.of(file["x_test"][:, None])
    training, held_out = TrainingSet(x, y, tuple("0123456789"), np.arange(55_000)), np.arange(55_000, 60_000)
    cnn = partial(build, Architecture("cnn"), (1, 28, 28), 10)
    teach = partial(train, cnn, training, Labelled(x.take(held_out), y[held_out]), Recipe())
    first, (second, time) = teach().history, timed(lambda: teach().history)
    same = all(torch.equal(a[name], b[name]) for a, b in zip(first.weights, second.weights, strict=True) for name in a)
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, {torch.get_num_threads()} CPU threads")
    print(f"Training took {time.wall:.1f} s. Two trainings gave the same weights: {same}.\n")
    print("| device | both indexes | 10,000 queries | one query |\n| --- | ---: | ---: | ---: |", flush=True)
    histories = (History(first.module, first.weights, device=torch.device(name)) for name in ("cpu", "cuda"))
    explainers = [_timed_explainer(history, training, queries) for history in histories]
    print("\n| weighting | queries | identical | near ties only | different |\n| --- | ---: | ---: | ---: | ---: |")
    for weighting in (each for each in WEIGHTINGS if each != "connection-weights"):
        some = queries if weighting == "c-deeplift" else queries.take(np.arange(500))
        found = [explainer.explain(some, ExplainOptions(weighting=weighting)) for explainer in explainers]
        ties = [[each.near_tie for each in differences(*pair)] for pair in zip(*found, strict=True)]
        kinds = Counter("identical" if not each else "near" if all(each) else "different" for each in ties)
        print(f"| `{weighting}` | {len(some):,} | {kinds['identical']} | {kinds['near']} | {kinds['different']} |")
        same &= not kinds["different"]
    gpu = explainers[1]
    alone = [gpu.explain(queries.take(np.array([row])))[0] for row in range(0, 2000, 20)]
    steady = alone == gpu.explain(queries)[:2000:20]
    maps = [np.array(explainer.detail(queries.take(np.arange(1))).query.map) for explainer in explainers]
    print(f"\nOn the GPU, a query alone gets what it gets in a batch: {steady}.")
    print(f"The two devices' activation maps differ by at most {(gap := np.abs(maps[0] - maps[1]).max()):.3f}.")
    return same and steady and gap < 0.01


def _timed_explainer(history: History, training: TrainingSet, queries: Inputs) -> Explainer:
    def prepared() -> Explainer:
        (explainer := Explainer(history, training)).prepare()
        return explainer

    explainer, indexes = timed(prepared)
    many, one = (timed(partial(explainer.explain, some))[1] for some in (queries, queries.take(np.arange(1))))
    print(f"| {history.device} | {indexes.wall:.2f} s | {many.wall:.2f} s | {one.wall * 1000:.1f} ms |", flush=True)
    return explainer


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1])))
