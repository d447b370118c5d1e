"""The cache's table, in which sign-in attempts are counted."""

from django.core.management import call_command
from django.db import migrations


class Migration(migrations.Migration):
    operations = [
        migrations.RunPython(lambda *_: call_command("createcachetable", verbosity=0), migrations.RunPython.noop)
    ]
