"""The OpenAPI schema as a page. It is rendered here, so it needs no script."""

from collections import defaultdict
from dataclasses import dataclass

import msgspec
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

from auditor.api.errors import CODES
from auditor.api.openapi import Json, document
from auditor.web.pages import Visit, page

_PROJECT = "/api/v1/projects/{project}/"
_FIRST = ("decisions", "explanations", "flags", "analyses", "remedies", "datasets", "runs", "imports", "jobs")


@dataclass(frozen=True)
class Field:
    name: str
    kind: SafeString
    text: SafeString
    optional: bool
    default: str


@dataclass(frozen=True)
class Operation:
    name: str
    method: str
    path: str
    summary: SafeString
    text: SafeString
    roles: list[str]
    parameters: list[Field]
    takes: str
    body: list[Field]
    answers: list[tuple[str, SafeString]]


@page(None)
def docs(request: Visit) -> HttpResponse:
    schema = document()
    shapes = schema["components"]["schemas"]
    sections: dict[str, list[Operation]] = defaultdict(list, {name: [] for name in _FIRST})
    for path, methods in schema["paths"].items():
        for method, operation in methods.items():
            sections[operation["tags"][0]].append(_operation(method, path, operation, shapes))
    context = {
        "sections": dict(sections),
        "shapes": [(name, _prose(one.get("description", "")), _fields(one)) for name, one in sorted(shapes.items())],
        "codes": CODES,
        "root": request.build_absolute_uri("/api/v1/"),
    }
    return render(request, "api/docs.html", context)


def _operation(method: str, path: str, operation: Json, shapes: Json) -> Operation:
    takes, content = next(iter(operation.get("requestBody", {}).get("content", {}).items()), ("", {"schema": {}}))
    return Operation(
        name=operation["operationId"],
        method=method.upper(),
        path=path.removeprefix(_PROJECT) or "." if path.startswith(_PROJECT) else path,
        summary=_prose(operation["summary"]),
        text=_prose(operation["description"]),
        roles=operation["x-roles"],
        parameters=[
            _field(one["name"], one["schema"] | {"description": one["description"]}, False)
            for one in operation["parameters"]
            if one["in"] != "path"
        ],
        takes=takes,
        body=_fields(shapes.get(_name(content["schema"]), content["schema"])),
        answers=[(status, _answer(one)) for status, one in operation["responses"].items() if status != "default"],
    )


def _answer(response: Json) -> SafeString:
    for media, content in response.get("content", {}).items():
        return _kind(content["schema"]) if media == "application/json" else escape(media)
    return escape("no body")


def _fields(shape: Json) -> list[Field]:
    return [
        _field(name, one, name not in shape.get("required", ())) for name, one in shape.get("properties", {}).items()
    ]


def _field(name: str, schema: Json, optional: bool) -> Field:
    default = "" if schema.get("default") in (None, (), []) else msgspec.json.encode(schema["default"]).decode()
    return Field(name, _kind(schema), _prose(schema.get("description", "")), optional, default)


def _name(schema: Json) -> str:
    return str(schema.get("$ref", "").rpartition("/")[2])


def _kind(schema: Json) -> SafeString:
    if name := _name(schema):
        return format_html('<a href="#{}">{}</a>', name, name)
    if "anyOf" in schema:
        return format_html_join(" or ", "{}", ([_kind(option)] for option in schema["anyOf"]))
    if "enum" in schema:
        return format_html_join(", ", "<code>{}</code>", ([value] for value in schema["enum"]))
    for key, words in (("items", "list of {}"), ("additionalProperties", "object of {}")):
        if schema.get(key):
            return format_html(words, _kind(schema[key]))
    return escape(schema.get("format") or schema.get("type", "anything"))


def _prose(text: str) -> SafeString:
    """Set what stands between backticks as code."""
    parts = escape(text).split("`")
    return mark_safe("".join(f"<code>{part}</code>" if place % 2 else part for place, part in enumerate(parts)))
