"""A typed client of the REST API. It needs neither Django nor torch."""

import os
from typing import Self

from casetrace.client.decisions import Decisions
from casetrace.client.evidence import Evidence
from casetrace.client.imports import Imports
from casetrace.client.people import People
from casetrace.client.remedies import Remedies
from casetrace.client.runs import Runs
from casetrace.client.transport import RequestRefused, ServerError, Transport
from casetrace.errors import Refused
from casetrace.progress import Progress, silent

__all__ = ["Client", "RequestRefused", "ServerError"]


class Client(Decisions, Runs, Imports, Remedies, Evidence, People):
    """One project on one server. A method that starts a job waits for it and returns what it made."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        project: str = "default",
        *,
        timeout: float | None = None,
        retries: int = 6,
        progress: Progress = silent,
    ) -> None:
        """`url` and `token` default to CASETRACE_URL and CASETRACE_TOKEN. `timeout` bounds each wait for a job."""
        url, token = url or os.environ.get("CASETRACE_URL"), token or os.environ.get("CASETRACE_TOKEN")
        if not url or not url.startswith(("http://", "https://")):
            raise Refused("Give the server's address, such as http://127.0.0.1:8000, or set CASETRACE_URL.")
        if not token:
            raise Refused("Give a token, or set CASETRACE_TOKEN. `casetrace token add USERNAME` issues one.")
        self.transport, self.timeout, self.progress = Transport(url, token, project, retries=retries), timeout, progress

    def close(self) -> None:
        self.transport.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
