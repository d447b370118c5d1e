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
    load()(prog_name="casetrace")
