"""The public data sets that the benchmarks use, read from one folder as a network takes them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from casetrace.arrays import Array
from casetrace.data.encoding import Encoding
from casetrace.data.readers import read_dataset
from casetrace.data.schema import ReadOptions

TABLES = {
    "Connect-4": ("connect-4.data.gz", ReadOptions(header=False)),
    "nursery": ("nursery.data", ReadOptions(header=False)),
    "bank": ("bank-additional-full.csv", ReadOptions(label="y")),
    "credit default": ("credit-default.csv", ReadOptions(label="default payment next month", id="ID")),
    "wdbc": ("wdbc.data", ReadOptions(header=False, label="2", id="1")),
}


@dataclass(frozen=True)
class Split:
    x: Array
    y: Array
    x_test: Array
    y_test: Array
    columns: tuple[str, ...] | None = None


def mnist(folder: Path) -> Split:
    """The first 55,000 training digits, as in Weber et al., and all 10,000 test digits."""
    with np.load(folder / "mnist.npz") as file:
        return Split(file["x_train"][:55_000, None], file["y_train"][:55_000], file["x_test"][:, None], file["y_test"])


def cifar(folder: Path) -> Split:
    reading = read_dataset(folder / "cifar10-sample.zip", ReadOptions())
    parts = [part for part in (reading.instances, reading.validation) if part]
    names = np.array(reading.instances.schema.classes)
    return Split(*(each for part in parts for each in (part.array().transpose(0, 3, 1, 2).copy(), names[part.labels])))


def table(folder: Path, name: str) -> Split:
    """Hold a seeded fifth out, and scale every feature to [-1, 1], as Kenny and Keane do."""
    file, options = TABLES[name]
    instances = read_dataset(folder / file, options).instances
    test, train = np.split(np.random.default_rng(0).permutation(len(instances)), [len(instances) // 5])
    encoding = Encoding.fit(instances, train)
    x, y = encoding.encode(instances), np.array(instances.schema.classes)[instances.labels]
    low, high = x[train].min(axis=0), x[train].max(axis=0)
    x = (2 * x - low - high) / np.where(high > low, high - low, 1)
    return Split(x[train], y[train], x[test], y[test], encoding.columns)


def equations(train: int = 403_200, test: int = 100_000) -> Split:
    """Weber et al.'s seven equations of t, s and f. The paper gives no ranges, so these are ours."""
    random = np.random.default_rng(0)
    variables = random.uniform([2, 20, 8], [6, 80, 16], (train + test, 3))
    powers = np.vstack([np.ones(3), 1 + np.eye(3), 1 - np.eye(3) / 2])
    y = random.integers(len(powers), size=train + test)
    x = np.column_stack([variables, np.prod(variables ** powers[y], axis=1)])
    x = ((x - x[:train].mean(axis=0)) / x[:train].std(axis=0)).astype(np.float32)
    return Split(x[:train], y[:train], x[train:], y[train:], ("t", "s", "f", "result"))
