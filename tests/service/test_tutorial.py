import os
import re
import subprocess
from pathlib import Path

from tests.service.stack import COMPOSE, Stack, program


def test_the_tutorial_does_what_it_says():
    _install, *steps = re.findall(r"```sh\n(.*?)```", (COMPOSE.parent / "docs" / "tutorial.md").read_text(), re.DOTALL)
    with Stack(celery=False) as stack:
        stack.env["PATH"] = os.pathsep.join([str(Path(program("casetrace")).parent), os.environ["PATH"]])
        script = ["bash", "-eo", "pipefail", "-c", "".join(steps)]
        done = subprocess.run(script, env=stack.env, cwd=stack.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for claim in ("employment = self-employed", "sex = female", "fair: fixed", "identical"):
        assert claim in done.stdout
