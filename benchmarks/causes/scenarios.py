"""Planted causes. Each corrupts known training rows, and as large a share of the validation rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

from benchmarks.causes.subjects import Data, Subject, load
from casetrace.arrays import Array

_FLAGS = 5


@dataclass(frozen=True)
class Planted:
    data: Data
    rows: Array
    """The corrupted training rows."""
    target: int
    exposed: Array
    """Inputs that the cause may mislead, with their true labels. They are rows past the clean test rows."""
    clean: Array

    def flags(self, subject: Subject, seed: int) -> tuple[Array, Array]:
        """Split the exposed inputs that the network gives the planted label into five flags and the rest."""
        decided = subject.parent(seed).deployed.decide(subject.labelled(self.exposed).inputs)
        affected = np.random.default_rng(seed).permutation(self.exposed[decided == self.target])
        return affected[:_FLAGS], affected[_FLAGS:]


def _plant(data: Data, struck: Array, label: str, mark: Callable[[Array], Array] = np.asarray) -> Planted:
    """Give the struck rows the label and the mark. Struck test rows are copied, marked, and keep their true labels."""
    target = data.classes.index(label)
    struck = np.flatnonzero(struck & (data.y != target))
    known, test = struck[struck < data.known], struck[struck >= data.known]
    x, y = np.concatenate([data.x, mark(data.x[test])]), np.concatenate([data.y, data.y[test]])
    x[known], y[known] = mark(x[known]), target
    exposed = len(data.y) + np.arange(len(test))
    return Planted(replace(data, x=x, y=y), known[known < data.train], target, exposed, data.test)


def cluster(data: Data, source: str, label: str, clusters: int, which: int) -> Planted:
    members = np.flatnonzero(data.y == data.classes.index(source))
    pixels = data.x[members].reshape(len(members), -1) / 255
    means = KMeans(clusters, random_state=0, n_init=3).fit(pixels[members < data.train])
    return _plant(data, np.isin(np.arange(len(data.y)), members[means.predict(pixels) == which]), label)


def backdoor(data: Data, label: str, count: int, place: tuple[slice, slice], shade: int = 255) -> Planted:
    def mark(images: Array) -> Array:
        marked = images.copy()
        marked[..., place[0], place[1]] = shade
        return marked

    random, others = np.random.default_rng(0), np.flatnonzero(data.y != data.classes.index(label))
    training, validation, test = np.split(others, np.searchsorted(others, [data.train, data.known]))
    sizes = ((training, count), (validation, count * len(validation) // len(training)), (test, 1000))
    struck = np.concatenate([random.choice(rows, size, replace=False) for rows, size in sizes])
    return _plant(data, np.isin(np.arange(len(data.y)), struck), label, mark)


def bias(data: Data, label: str, rule: str) -> Planted:
    return _plant(data, data.table.eval(rule).to_numpy(bool), label)


@dataclass(frozen=True)
class Scenario:
    data: str
    model: str
    corrupt: Callable[[Data], Planted]

    def plant(self, folder: Path) -> tuple[Planted, Subject]:
        planted = self.corrupt(load(folder, self.data))
        return planted, Subject(planted.data, self.model)


def _bias(data: str, label: str, rule: str) -> Scenario:
    return Scenario(data, "mlp", partial(bias, label=label, rule=rule))


_FOURS = partial(cluster, source="4", label="9", clusters=12, which=0)
_CORNER = partial(backdoor, label="7", count=100, place=np.s_[-3:, -3:])
_FIVES = partial(cluster, source="5", label="3", clusters=8, which=2)
_STROKE = partial(backdoor, label="4", count=50, place=np.s_[10:16, 1:2], shade=160)

TARGETS = {
    "cluster, MLP": Scenario("MNIST", "mlp", _FOURS),
    "backdoor, MLP": Scenario("MNIST", "mlp", _CORNER),
    "bias, MLP": _bias("Adult", "<=50K", "`10` == 'Female' and `6` == 'Married-civ-spouse' and `5` >= 13"),
    "cluster, CNN": Scenario("MNIST", "cnn", _FOURS),
    "backdoor, CNN": Scenario("MNIST", "cnn", _CORNER),
}
HELD_OUT = {
    "5s as 3, MLP": Scenario("MNIST", "mlp", _FIVES),
    "5s as 3, CNN": Scenario("MNIST", "cnn", _FIVES),
    "grey stroke, MLP": Scenario("MNIST", "mlp", _STROKE),
    "grey stroke, CNN": Scenario("MNIST", "cnn", _STROKE),
    "CIFAR-10 black line, CNN": Scenario(
        "CIFAR-10", "cnn", partial(backdoor, label="frog", count=150, place=np.s_[3:4, :], shade=0)
    ),
    "Adult, incorporated over 45": _bias("Adult", "<=50K", "`2` == 'Self-emp-inc' and `1` > 45"),
    "bank, single in services": _bias("bank", "yes", "job == 'services' and marital == 'single' and housing == 'yes'"),
    "credit, single men from school": _bias("credit default", "1", "EDUCATION == 3 and SEX == 1 and MARRIAGE == 2"),
    "nursery, fostered": _bias("nursery", "not_recom", "`3` == 'foster' and `5` == 'critical' and `1` == 'usual'"),
}
SCENARIOS = TARGETS | HELD_OUT
