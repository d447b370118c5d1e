"""Many clients submitting, reading and flagging at once, for a bounded time."""

import csv
import random
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import httpx

from tests import samples
from tests.service.stack import Stack, until


@dataclass
class Tally:
    requests: int = 0
    accepted: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    lost: int = 0


def run(clients: int, seconds: int, *, celery: bool) -> Tally:
    with Stack(celery=celery) as stack:
        stack.prepare()
        api = stack.api()
        stack.up()
        data, queries = samples.write_loans(stack.folder, rows=20_000)
        stack.cli("dataset", "add", data, "--name", "loans")
        stack.cli("train", "loans", "--name", "live")
        stack.cli("promote", "live")
        inputs = list(csv.DictReader(queries.read_text().splitlines()))
        deadline = time.monotonic() + seconds
        with ThreadPoolExecutor(clients) as pool:
            tallies = list(pool.map(lambda seed: _client(api, inputs, seed, deadline), range(clients)))
        until(lambda: not api.get("jobs/?under_way=true").json()["results"], "the queue to drain")
        exported = api.get("decisions.csv?explained=true").raise_for_status().content
        listed = csv.DictReader(exported.decode("utf-8-sig").splitlines())
        accepted = [decision for tally in tallies for decision in tally.accepted]
        stack.cli("verify")
        logged = [line for name in stack.processes for line in stack.log(name).splitlines() if " ERROR " in line]
        return Tally(
            requests=sum(tally.requests for tally in tallies),
            accepted=accepted,
            errors=[error for tally in tallies for error in tally.errors] + logged,
            lost=len(set(accepted) - {row["decision"] for row in listed}),
        )


def _client(template: httpx.Client, inputs: list[dict[str, str]], seed: int, deadline: float) -> Tally:
    tally, chance = Tally(), random.Random(seed)

    def call(method: str, path: str, body: object = None) -> Any:
        tally.requests += 1
        return api.request(method, path, json=body).raise_for_status().json()

    with httpx.Client(base_url=template.base_url, headers=template.headers, timeout=120) as api:
        while time.monotonic() < deadline:
            try:
                found = call("POST", "decisions/?wait=60", {"input": chance.choice(inputs)})
                tally.accepted.append(found["decision"])
                call("GET", f"decisions/{found['decision']}/")
                if chance.random() < 0.1:
                    other = "grant" if found["prediction"] == "refuse" else "refuse"
                    call("POST", f"decisions/{found['decision']}/flags/", {"expected": other, "reason": "Load"})
                    call("GET", "decisions/?order=doubtful")
            except httpx.HTTPError as error:
                tally.errors.append(str(error))
    return tally
