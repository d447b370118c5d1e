"""Gathering one decision's evidence into a zip that can be checked with no database."""

from io import BytesIO

from django.db.models import Q

from casebase import decisions, inputs, ledger
from casebase.access import Actor, Conflict, Right, require
from casebase.ledger import keys, proofs
from casebase.locks import snapshot
from casebase.models import Comment, Decision, Entry, Explanation, Flag, Note, Promotion, Record, Remedy
from casebase.models.base import compact_json
from casetrace.data.pictures import png
from casetrace.evidence import bundles
from casetrace.evidence.signatures import PublicKey


def bundle_of(decision: Decision, *, by: Actor) -> bytes:
    require(by, Right.READ, decision.project)
    ledger.sealed_state()
    with snapshot():
        decision, state = Decision.objects.get(pk=decision.pk), ledger.state()
        if not decision.input.erased:
            decisions.explanation_of(decision)
        records = _records(decision)
        entries = Entry.objects.filter(subject__in=[record.pk for record in records]).order_by("id")
        notes = [note for note in _notes(records) if not note.erased]
        salts = {one.pk: bytes(one.salt) for one in (decision.input, *notes) if not one.erased}
        proven = bundles.Proofs(
            str(decision.id), tuple(proofs.inclusions(entries, state.size)), salts, tuple(keys.successions())
        )
        files = _input_files(decision)
    files |= {bundles.record_name(type(one).__name__.lower(), one.pk): one.canonical() for one in records}
    files |= {bundles.note_name(note.pk): note.content() for note in notes}
    made = bundles.write_bundle(files, proven, str(state.checkpoint))
    if problems := bundles.check_bundle(BytesIO(made), PublicKey.parse(str(state.public_key))).problems:
        raise Conflict(f"This decision's evidence does not hold. {problems[0]} Run `casetrace verify`.")
    return made


def _records(decision: Decision) -> list[Record]:
    run, flags, flagged = decision.run, list(decision.flags.all()), Q(pk__in=[])
    for flag in flags:
        flagged |= Q(flag_ids__contains=str(flag.id))
    remedies = list(Remedy.objects.filter(flagged, project=decision.project))
    runs = [run, *(remedy.child for remedy in remedies if remedy.child)]
    return [
        decision,
        *Explanation.objects.filter(decision=decision),
        *decision.analyses.all(),
        *decision.erasures.all(),
        *flags,
        *Comment.objects.filter(flag__in=flags),
        *remedies,
        *runs,
        *run.checkpoints.all(),
        *Promotion.objects.filter(Q(run__in=runs) | Q(previous__in=runs)),
        *{one.version for one in runs},
        run.dataset,
    ]


def _notes(records: list[Record]) -> list[Note]:
    reasons = [record.reason for record in records if isinstance(record, Flag)]
    return reasons + [record.note for record in records if isinstance(record, Comment)]


def _input_files(decision: Decision) -> bundles.Files:
    kept, schema = decision.input, decision.run.dataset.schema
    if kept.erased:
        return {}
    files = {
        bundles.REFERENCE: compact_json(kept.reference).encode(),
        bundles.values_name(schema.kind == "table"): bytes(kept.values),
    }
    if schema.kind == "image" and schema.dtype == "uint8" and schema.shape[2] in (1, 3, 4):
        files[bundles.PICTURE] = png(inputs.instances_of(schema, [kept]).array()[0])
    return files
