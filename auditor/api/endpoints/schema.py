"""The API's description of itself."""

from typing import Any

from auditor.api import openapi
from auditor.api.calls import Call
from auditor.api.routing import get


@get("schema/", None, returns=dict)
def get_schema(call: Call) -> dict[str, Any]:
    """Get this API's OpenAPI 3.1 schema."""
    return openapi.document()
