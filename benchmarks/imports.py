"""Time `casetrace dataset add` against pandas' `read_csv` and a bulk `to_sql`, and compare their peak memory.

python -m benchmarks.imports [--rows N] [--repeats N]

Each is a whole process, start-up included. Both write to a temporary SQLite database or, with DATABASE_URL, to that
PostgreSQL database, where pandas uses COPY and needs SQLAlchemy. Casetrace's datasets stay there, so use a spare one.
"""

import csv
import io
import json
import os
import sqlite3
import subprocess
import sys
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any
from uuid import uuid4

import click

TARGET = 5
CASETRACE = (sys.executable, "-c", "from auditor.cli import main; main()")
PANDAS = (sys.executable, "-c", "import sys; from benchmarks.imports import with_pandas; with_pandas(*sys.argv[1:])")


@dataclass(frozen=True, order=True)
class Cost:
    wall: float
    cpu: float
    megabytes: float


def write_table(path: Path, rows: int) -> None:
    """20 columns: 12 of fractions, 3 of whole numbers, 3 of categories, a date and the label."""
    random = Random(0)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*(f"x{place}" for place in range(19)), "label"])
        for _ in range(rows):
            fractions = [round(random.gauss(0, 100), 4) for _ in range(12)]
            counts = [random.randrange(10_000) for _ in range(3)]
            words = random.choices(["north", "south", "east", "west", "central"], k=3)
            day = date(2020, 1, 1) + timedelta(random.randrange(1500))
            writer.writerow([*fractions, *counts, *words, day, random.choice(["paid", "late", "default"])])


def with_pandas(file: str, database: str) -> None:
    import pandas as pd

    frame = pd.read_csv(file)
    if "://" in database:
        from sqlalchemy import create_engine

        with create_engine("postgresql+psycopg2://" + database.partition("://")[2]).begin() as connection:
            frame.to_sql("pandas_import", connection, if_exists="replace", index=False, chunksize=10_000, method=_copy)
    else:
        with closing(sqlite3.connect(database)) as connection:
            frame.to_sql("pandas_import", connection, if_exists="replace", index=False, chunksize=10_000)
    print(json.dumps({"instances": len(frame)}))


def _copy(table: Any, connection: Any, names: list[str], rows: Iterable[tuple[object, ...]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    text.seek(0)
    with connection.connection.cursor() as cursor:
        cursor.copy_expert(f"COPY {table.name} FROM STDIN WITH CSV", text)


def measure(command: list[str], environment: dict[str, str], rows: int) -> Cost:
    start = perf_counter()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    wall = perf_counter() - start
    if status or json.loads(output)["instances"] != rows:
        raise click.ClickException(f"This did not import {rows:,} rows: {command}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


@click.command(help=__doc__)
@click.option("--rows", default=400_000)
@click.option("--repeats", default=3, help="The fastest run of each is shown.")
def main(rows: int, repeats: int) -> None:
    with TemporaryDirectory() as folder:
        write_table(file := Path(folder, "table.csv"), rows)
        # With no broker, the command runs its own job, so that all of its cost is in the one process.
        environment = {name: value for name, value in os.environ.items() if name != "REDIS_URL"}
        environment["CASETRACE_HOME"] = str(Path(folder, "home"))
        database = environment.get("DATABASE_URL") or str(Path(folder, "pandas.sqlite3"))
        subprocess.run([*CASETRACE, "dataset", "list"], env=environment, check=True, stdout=subprocess.DEVNULL)
        pairs = [
            (
                measure([*PANDAS, str(file), database], environment, rows),
                measure([*CASETRACE, "dataset", "add", str(file), "--name", uuid4().hex, "--json"], environment, rows),
            )
            for _ in range(repeats)
        ]
    theirs, ours = map(min, zip(*pairs, strict=True))
    print(f"{rows:,} rows x 20 columns, {'PostgreSQL' if '://' in database else 'SQLite'}.\n")
    print("| import | time | CPU time | peak memory |\n| --- | ---: | ---: | ---: |")
    for name, cost in (("pandas", theirs), ("Casetrace", ours)):
        print(f"| {name} | {cost.wall:.2f} s | {cost.cpu:.2f} s | {cost.megabytes:,.0f} MiB |")
    time, memory = ours.wall / theirs.wall, ours.megabytes / theirs.megabytes
    verdict = "met" if time <= TARGET and memory < 1 else "missed"
    print(f"\n{time:.2f}x the time and {memory:.2f}x the memory. The target, {TARGET}x and under 1x, is {verdict}.")


if __name__ == "__main__":
    main()
