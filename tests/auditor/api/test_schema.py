"""Seeded Schemathesis: no request, valid or not, gives a server error or an answer that the schema does not allow.

CASETRACE_EXAMPLES sets how many requests of each kind an operation gets.
"""

import os

import pytest
import schemathesis
from django.core import signals
from django.db import close_old_connections
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from auditor.api import openapi, urls  # noqa: F401 - the routes register the endpoints
from auditor.wsgi import application
from tests.auditor import world as worlds
from tests.auditor.api.caller import LOAN

EXAMPLES = int(os.environ.get("CASETRACE_EXAMPLES", 3))
SCHEMA = schemathesis.openapi.from_dict(openapi.document())
SCHEMA.app = application
OPERATIONS = [result.ok() for result in SCHEMA.get_all_operations()]
CHECKS = [not_a_server_error, content_type_conformance, response_schema_conformance]


@pytest.fixture(autouse=True)
def _one_connection():
    """Keep the test's transaction open between requests, as Django's own test client does."""
    for signal in (signals.request_started, signals.request_finished):
        signal.disconnect(close_old_connections)
    yield
    for signal in (signals.request_started, signals.request_finished):
        signal.connect(close_old_connections)


def real_values(world, operation):
    """Generated ids name nothing, so most requests would otherwise get no further than a 404."""
    images = operation.path.endswith(".png")
    records = {
        "decision": world.image_decision if images else world.decision,
        "analysis": world.image_trace if images else world.trace,
        "remedy": world.remedy if operation.method == "get" else world.held,
        "flag": world.flag,
        "job": world.failed_job,
        "token": world.token,
        "upload": world.upload,
    }
    named = {"dataset": "shapes" if images else "loans", "run": "loans-1", "user": "spare", "version": 1, "row": 3}
    inputs = {"flags": [str(world.flag.id)], "input": LOAN, "expected": world.expected, "outcome": "grant"}
    return {name: str(record.id) for name, record in records.items()} | named | inputs


def test_the_schema_is_valid_openapi():
    SCHEMA.validate()


@pytest.mark.django_db
@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.label)
def test_no_request_breaks_the_server_or_its_schema(world, operation):
    real = real_values(world, operation)
    cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode])

    @given(cases, st.integers(0, 4))
    @settings(
        max_examples=EXAMPLES,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    def attempt(case, invented):
        if invented < 4:
            case.path_parameters.update({name: real[name] for name in case.path_parameters if name in real})
        if invented < 3 and isinstance(case.body, dict):
            case.body = {name: real.get(name, value) for name, value in case.body.items()}
        if "project" in (case.path_parameters or {}):
            case.path_parameters["project"] = "default"
        if any(parameter.name == "wait" for parameter in operation.query):
            case.query = {**(case.query or {}), "wait": 0}
        with worlds.undone():
            response = case.call(headers={"Authorization": f"Bearer {world.secrets['owner']}"})
        case.validate_response(response, checks=CHECKS)

    attempt()
