"""`python -m auditor` is the `casetrace` command."""

from auditor.cli import main

main()
