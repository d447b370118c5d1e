"""The cache's table, in which sign-in attempts are counted."""

from django.core.management import call_command
from django.db import migrations


def create_cache(*_: object) -> None:
    call_command("createcachetable", verbosity=0)


class Migration(migrations.Migration):
    operations = [migrations.RunPython(create_cache, migrations.RunPython.noop)]
