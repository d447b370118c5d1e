#!/usr/bin/env python
"""Django's own commands, on the case base that CASETRACE_HOME and DATABASE_URL name."""

import os

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "auditor.settings")
    execute_from_command_line()
