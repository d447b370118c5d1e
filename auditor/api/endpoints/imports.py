"""Uploads in parts, and runs that were trained elsewhere."""

from auditor.api.calls import Call
from auditor.api.routing import get, post, put
from casebase import imports, parts
from casebase.access import Right
from casebase.models import Job, Upload
from casetrace.api.envelopes import Page
from casetrace.api.imports import ModelSummary, NewParts, PartPlace, Parts, RunImport


@post("projects/{project}/parts/", Right.BUILD)
def begin_parts(call: Call, body: NewParts) -> Parts:
    """Begin an upload in parts. Beginning the same file again tells you how much of it has arrived."""
    return _summary(parts.begin(call.project, body.name, body.size, body.sha256, by=call.user))


@put("projects/{project}/parts/{upload}/", Right.BUILD)
def add_part(call: Call, upload: Upload, query: PartPlace, content: bytes) -> Parts:
    """Send the next part, of up to 64 MiB. Once `received` is `size`, the upload can be used like any other."""
    return _summary(parts.append(upload, query.offset, content, by=call.user))


def _summary(upload: Upload) -> Parts:
    return Parts(upload.id, upload.size or 0, upload.received)


@post("projects/{project}/run-imports/", Right.BUILD, status=202)
def import_run(call: Call, body: RunImport) -> Job:
    """Import a run from uploaded safetensors checkpoints, or record one against a remedy."""
    return imports.start_run_import(call.project, body, by=call.user)


@get("projects/{project}/models/", Right.READ)
def list_models(call: Call) -> Page[ModelSummary]:
    """List the architectures that the operator has registered. Only the command line can register one."""
    return call.page(call.project.factory_set.order_by("id"), lambda factory: ModelSummary(factory.name))
