"""The OpenAPI schema, derived from the endpoints' signatures and the dataclasses that they name."""

import ast
import inspect
import sys
from dataclasses import is_dataclass
from functools import cache
from importlib.metadata import version
from itertools import pairwise
from typing import Any, get_origin

import msgspec
from django import forms
from django.db.models import Model
from django_filters import Filter
from msgspec.inspect import DataclassType, DateTimeType, Type, multi_type_info

from auditor.api.calls import BY_NAME
from auditor.api.errors import CODES
from auditor.api.routing import ENDPOINTS, Endpoint
from casebase.access import RIGHTS
from casebase.models import Job
from casetrace.api.envelopes import Failure, JobSummary

Json = dict[str, Any]

_REFERENCE = "#/components/schemas/{name}"
_BINARY = {"type": "string", "format": "binary"}
_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A request that repeats a key makes nothing new, and returns the same decisions.",
    "schema": {"type": "string", "minLength": 1, "maxLength": 255},
}


class _Shapes:
    """JSON schemas of types, made together so that they share their components."""

    def __init__(self, kinds: list[Any]) -> None:
        schemas, self.components = msgspec.json.schema_components(kinds, ref_template=_REFERENCE)
        self.of: dict[Any, Json] = dict(zip(kinds, schemas, strict=True))
        for shape, schema in zip(multi_type_info(kinds), schemas, strict=True):
            self._describe(shape, schema)

    def properties(self, kind: Any) -> Json:
        found: Json = self._resolved(self.of[kind])["properties"]
        return found

    def _resolved(self, schema: Json) -> Json:
        return self.components[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema

    def _describe(self, shape: Type, schema: Json) -> None:
        """Add each field's docstring, which msgspec cannot see, and drop the signature that stands in for a class's."""
        if isinstance(shape, DateTimeType) and schema.get("type") == "string":
            schema["format"] = "date-time"
        elif not isinstance(shape, DataclassType):
            inner = [getattr(shape, name, None) for name in ("item_type", "value_type")]
            for part in filter(None, [*inner, *getattr(shape, "types", ())]):
                for option in filter(
                    None, [schema.get("items"), schema.get("additionalProperties"), *schema.get("anyOf", ())]
                ):
                    self._describe(part, option)
        elif "$ref" in schema:
            component, kind = self._resolved(schema), get_origin(shape.cls) or shape.cls
            if component.get("description", "").startswith(f"{kind.__name__}("):
                del component["description"]
            docstrings = _docstrings(kind)
            for field in shape.fields:
                if field.name in docstrings:
                    component["properties"][field.name]["description"] = docstrings[field.name]
                self._describe(field.type, component["properties"][field.name])


def _docstrings(kind: type) -> dict[str, str]:
    found = {}
    for base in filter(is_dataclass, reversed(kind.__mro__)):
        for field, after in pairwise(_classes(base.__module__)[base.__name__].body):
            match field, after:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = " ".join(text.split())
    return found


@cache
def _classes(module: str) -> dict[str, ast.ClassDef]:
    tree = ast.parse(inspect.getsource(sys.modules[module]))
    return {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}


@cache
def document() -> Json:
    kinds = [kind for one in ENDPOINTS for kind in (*one.queries, *_answers(one), one.hints.get("body")) if kind]
    shapes = _Shapes(list(dict.fromkeys([Failure, JobSummary, *kinds])))
    paths: dict[str, Json] = {}
    for endpoint in ENDPOINTS:
        paths.setdefault(f"/api/v1/{endpoint.path}", {})[endpoint.method.lower()] = _operation(endpoint, shapes)
    codes = ", ".join(f"{status} {code}" for status, code in CODES.items())
    return {
        "openapi": "3.1.0",
        "info": {"title": "Casetrace", "version": version("casetrace")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": {"Failure": _response(f"An error: {codes}.", [shapes.of[Failure]])},
            "schemas": shapes.components,
        },
    }


def _answers(endpoint: Endpoint) -> list[Any]:
    """The types of its JSON answers."""
    return [] if endpoint.produces else [kind for kind in endpoint.results if kind not in (Job, type(None))]


def _operation(endpoint: Endpoint, shapes: _Shapes) -> Json:
    summary, _, description = (inspect.getdoc(endpoint.handler) or "").partition("\n\n")
    operation = {
        "operationId": endpoint.handler.__name__,
        "tags": [endpoint.handler.__module__.rpartition(".")[2]],
        "summary": summary,
        "description": " ".join(description.split()),
        "x-roles": [str(role) for role, held in RIGHTS.items() if endpoint.right is None or endpoint.right in held],
        "parameters": _parameters(endpoint, shapes),
        "responses": _responses(endpoint, shapes),
    }
    if content := _content(endpoint, shapes):
        operation["requestBody"] = {"required": True, "content": content}
    return operation


def _parameters(endpoint: Endpoint, shapes: _Shapes) -> list[Json]:
    named = [
        {"name": name, "in": "path", "required": True, "schema": _placeholder(endpoint.hints.get(name, str))}
        for name in endpoint.placeholders
    ]
    asked = {name: schema for kind in endpoint.queries for name, schema in shapes.properties(kind).items()}
    if endpoint.filters:
        asked |= {name: _filter(one) for name, one in endpoint.filters.base_filters.items()}
    query = [
        {"name": name, "in": "query", "description": schema.get("description", ""), "schema": _not_null(schema)}
        for name, schema in asked.items()
    ]
    return [*named, *query, *([_KEY] if endpoint.idempotent else [])]


def _placeholder(kind: Any) -> Json:
    if isinstance(kind, type) and issubclass(kind, Model):
        return {"type": "string"} if kind in BY_NAME else {"type": "string", "format": "uuid"}
    return {"type": "integer", "minimum": 0} if kind is int else msgspec.json.schema(kind)


def _not_null(schema: Json) -> Json:
    """A query string has no null: the parameter is left out."""
    options = [one for one in schema.get("anyOf", ()) if one != {"type": "null"}]
    if not options:
        return {name: value for name, value in schema.items() if name != "description"}
    return options[0] if len(options) == 1 else {"anyOf": options}


def _filter(one: Filter) -> Json:
    field = one.field
    schema: Json = {"type": "string", "description": field.help_text}
    if isinstance(field, forms.ChoiceField):
        choices = [value for value, _ in one.field.choices if value]
        return schema | ({"type": "boolean"} if choices == ["true", "false"] else {"enum": choices})
    if isinstance(field, forms.UUIDField | forms.DateTimeField):
        return schema | {"format": "uuid" if isinstance(field, forms.UUIDField) else "date-time"}
    return schema


def _content(endpoint: Endpoint, shapes: _Shapes) -> Json:
    if "body" in endpoint.hints:
        return {"application/json": {"schema": shapes.of[endpoint.hints["body"]]}}
    if "file" in endpoint.hints:
        form = {"type": "object", "properties": {"file": _BINARY}, "required": ["file"]}
        return {"multipart/form-data": {"schema": form}}
    return {"application/octet-stream": {"schema": _BINARY}} if "content" in endpoint.hints else {}


def _responses(endpoint: Endpoint, shapes: _Shapes) -> Json:
    answers, job = [shapes.of[kind] for kind in _answers(endpoint)], [shapes.of[JobSummary]]
    responses: Json = {}
    if endpoint.produces:
        responses["200"] = {"description": "The file.", "content": {endpoint.produces: {"schema": _BINARY}}}
    elif answers:
        responses[str(endpoint.status)] = _response("Done.", answers)
    elif Job in endpoint.results:
        responses["200"] = _response("The job has ended. Its state says how.", job)
    else:
        responses["204"] = {"description": "Done."}
    if endpoint.waits or Job in endpoint.results:
        responses["202"] = _response("The work is under way.", answers if endpoint.waits else job)
    return responses | {"default": {"$ref": "#/components/responses/Failure"}}


def _response(description: str, options: list[Json]) -> Json:
    schema = options[0] if len(options) == 1 else {"anyOf": options}
    return {"description": description, "content": {"application/json": {"schema": schema}}}
