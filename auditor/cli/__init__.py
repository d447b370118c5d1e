"""The `casetrace` command. Each module here adds its own subcommands."""

import os
import pkgutil
from importlib import import_module

import click
import django


def load() -> click.Group:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "auditor.settings")
    django.setup()
    for module in pkgutil.iter_modules(__path__, f"{__name__}."):
        import_module(module.name)
    from auditor.cli.base import cli

    return cli


def main() -> None:
    # By default OpenBLAS's and OpenMP's idle threads spin, and take the cores from each other and from other workers.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    load()(prog_name="casetrace")
