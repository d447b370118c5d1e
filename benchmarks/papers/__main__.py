"""Reproduce both papers' studies, and print Markdown tables.

python -m benchmarks.papers DATA_FOLDER [--scratch FOLDER] [--only STUDY]...
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.papers import studies

STUDIES = ("fidelity", "checks", "tables", "images", "pictures")


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--scratch", type=click.Path(path_type=Path), help="Keep trained checkpoints here, to use again.")
@click.option("--pictures", type=click.Path(path_type=Path), default="docs/images", show_default=True)
@click.option("--only", type=click.Choice(STUDIES), multiple=True)
def main(data: Path, scratch: Path | None, pictures: Path, only: tuple[str, ...]) -> None:
    with TemporaryDirectory() as temporary:
        for name in only or STUDIES:
            print(f"\n## {name}\n")
            for line in getattr(studies, name)(studies.Folders(data, scratch or Path(temporary), pictures)):
                print(line, flush=True)


if __name__ == "__main__":
    main()
