"""Time a trace of five flags against its peers, on the CPU, and print a Markdown table.

python -m benchmarks.causes.speed DATA_FOLDER
"""

import os
import sys
from functools import partial
from pathlib import Path

os.environ["CUDA_VISIBLE_DEVICES"] = ""

from benchmarks.causes import peers
from benchmarks.causes.scenarios import TARGETS
from benchmarks.speed.timing import Race, timed
from casetrace.causes.trace import trace
from casetrace.networks.network import History

RACES = (
    ("cluster, CNN", "Captum `TracInCPFast`", peers.tracin, 2),
    ("cluster, MLP", "kronfluence EK-FAC", partial(peers.kronfluence, dampings=(None,)), 10),
)


def race(folder: Path, scenario: str, name: str, peer, target: float) -> Race:
    cause, subject = TARGETS[scenario].plant(folder)
    parent, flags = subject.parent(0), subject.labelled(cause.flags(subject, 0)[0])
    _, ours = timed(lambda: trace(History(parent.module, parent.weights), subject.training, flags))
    _, theirs = timed(lambda: peer(subject, parent, flags))
    return Race(f"Trace, MNIST {subject.model.upper()}, 20,000 instances", name, target, theirs, ours)


if __name__ == "__main__":
    print(Race.HEAD)
    for each in RACES:
        print(race(Path(sys.argv[1]), *each), flush=True)
