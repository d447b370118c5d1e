"""One decision's evidence as a zip: its layout, and checking it with nothing but the ledger's public key."""

import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import msgspec
from PIL import Image

from casetrace.errors import Refused
from casetrace.evidence import merkle
from casetrace.evidence.leaves import SALT_BYTES, Leaf
from casetrace.evidence.signatures import PublicKey, SignedCheckpoint, Succession, trusted_from

MAX_BYTES = 1 << 28
README = b"""This is the evidence for one decision, from Casetrace.

  input/          what was decided on, and the caller's reference for it (absent if erased)
  records/        the decision, its explanation, its run, and any flags, remedies and replays
  notes/          what reviewers wrote
  proofs.json     each record's ledger entries, with proof that the signed checkpoint covers them
  checkpoint.txt  the ledger's signed checkpoint

To check it, get the ledger's public key by another route than this file, and run:

  casetrace evidence check THIS.zip --key KEY.txt
"""

Files = dict[str, bytes]
Records = dict[str, dict[str, dict[str, Any]]]
"""By kind and id."""


@dataclass(frozen=True)
class Inclusion:
    leaf: str
    """The entry, as the very text that is hashed."""
    proof: tuple[bytes, ...]


@dataclass(frozen=True)
class Proofs:
    decision: str
    entries: tuple[Inclusion, ...]
    salts: dict[str, bytes]
    """By the salted digest of the input or of a note."""
    keys: tuple[Succession, ...]


@dataclass(frozen=True)
class Checked:
    """Rely on the other fields only if it is `ok`."""

    ok: bool
    problems: tuple[str, ...]
    decision: str | None = None
    prediction: str | None = None
    run: str | None = None
    flags: int = 0
    remedies: int = 0
    erased: bool = False
    signed: datetime | None = None


def record_name(kind: str, id: object) -> str:
    return f"records/{kind}/{id}.json"


def note_name(digest: str) -> str:
    return f"notes/{digest}.txt"


def values_name(table: bool) -> str:
    return f"input/values.{'json' if table else 'bin'}"


REFERENCE, PICTURE = "input/reference.json", "input/picture.png"


def write_bundle(files: Files, proofs: Proofs, checkpoint: str) -> bytes:
    made = BytesIO()
    fixed = {"README.txt": README, "checkpoint.txt": checkpoint.encode(), "proofs.json": _spelt(proofs)}
    with zipfile.ZipFile(made, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (fixed | files).items():
            archive.writestr(name, content)
    return made.getvalue()


def _spelt(proofs: Proofs) -> bytes:
    return msgspec.json.format(msgspec.json.encode(proofs))


def check_bundle(source: Path | IO[bytes], key: PublicKey) -> Checked:
    """Every file in it has to be accounted for. `key` is the one that signed it, or one that handed over to that."""
    if not zipfile.is_zipfile(source):
        raise Refused("This is not a whole zip file.")
    try:
        return _check(_unzipped(source), key)
    except KeyError as missing:
        return Checked(False, (f"{missing.args[0]} is missing.",))
    except (Refused, ValueError, OSError, zlib.error, zipfile.BadZipFile) as error:
        return Checked(False, (f"A part of it cannot be read: {error}",))


def _unzipped(source: Path | IO[bytes]) -> Files:
    with zipfile.ZipFile(source) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        if sum(member.file_size for member in members) > MAX_BYTES:
            raise ValueError(f"a decision's evidence has at most {MAX_BYTES:,} bytes, and this zip has more.")
        files = {member.filename: archive.read(member) for member in members}
    if len(files) < len(members):
        raise ValueError("two files have the same name.")
    return files


def _check(files: Files, key: PublicKey) -> Checked:
    """Each step takes the files that it has checked out of `files`."""
    checkpoint = SignedCheckpoint.parse(files.pop("checkpoint.txt").decode())
    proofs = msgspec.json.decode(files.pop("proofs.json"), type=Proofs)
    if not any(one.signed(checkpoint.note) for one in trusted_from([key], proofs.keys)):
        return Checked(False, ("Its checkpoint was signed neither by this key nor by one that it handed over to.",))
    records: Records = defaultdict(dict)
    problems = [] if files.pop("README.txt") == README else ["README.txt has been changed."]
    if problems := [*problems, *_check_records(files, proofs, checkpoint, records)]:
        return Checked(False, tuple(problems))
    decision = _record(records, "decision", proofs.decision)
    erased = any(erasure.get("decision_id") == proofs.decision for erasure in records["erasure"].values())
    problems += _check_links(records, decision, erased)
    problems += _check_notes(files, proofs, records)
    problems += () if erased else _check_input(files, proofs, decision)
    problems += (f"{name} is no part of the evidence." for name in files)
    return Checked(
        ok=not problems,
        problems=tuple(problems),
        decision=proofs.decision,
        prediction=next((explanation["prediction"] for explanation in records["explanation"].values()), None),
        run=_record(records, "run", decision["run_id"])["name"],
        flags=len(records["flag"]),
        remedies=len(records["remedy"]),
        erased=erased,
        signed=checkpoint.at,
    )


def _record(records: Records, kind: str, id: str) -> dict[str, Any]:
    if id not in records[kind]:
        raise KeyError(record_name(kind, id))
    return records[kind][id]


def _check_records(files: Files, proofs: Proofs, checkpoint: SignedCheckpoint, records: Records) -> Iterator[str]:
    latest: dict[tuple[str, str], Leaf] = {}
    entries = [(msgspec.json.decode(one.leaf, type=Leaf), one) for one in proofs.entries]
    for leaf, one in sorted(entries, key=lambda pair: pair[0].id or 0):
        hashed = merkle.leaf_hash(one.leaf.encode())
        if not merkle.is_included(hashed, leaf.position or 0, checkpoint.size, one.proof, checkpoint.root):
            yield f"The signed checkpoint does not cover entry {leaf.position} ({leaf.action})."
        latest[leaf.kind, leaf.subject] = leaf
    for (kind, id), leaf in latest.items():
        content = files.pop(record_name(kind, id))
        if sha256(content).hexdigest() == leaf.digest:
            records[kind][id] = msgspec.json.decode(content)
        else:
            yield f"{record_name(kind, id)} differs from what the ledger recorded."


def _check_links(records: Records, decision: dict[str, Any], erased: bool) -> Iterator[str]:
    """A genuine record of another decision proves nothing about this one."""
    flags = records["flag"].keys()
    if len(records["decision"]) > 1:
        yield "It holds more than one decision."
    if not records["explanation"] and not erased:
        yield "The explanation is missing."
    if decision["review"] == "flagged" and not flags:
        yield "The decision is flagged, and its flag is missing."
    for kind, of_kind in records.items():
        for id, record in of_kind.items():
            its_flags = record.get("flag_ids") or ([record["flag_id"]] if "flag_id" in record else ())
            if record.get("decision_id", decision["id"]) != decision["id"] or (
                its_flags and flags.isdisjoint(its_flags)
            ):
                yield f"{record_name(kind, id)} is about another decision."


def _check_notes(files: Files, proofs: Proofs, records: Records) -> Iterator[str]:
    written = {flag["reason_id"] for flag in records["flag"].values()}
    written |= {comment["note_id"] for comment in records["comment"].values()}
    for digest in sorted(written.difference(*(erasure["notes"] for erasure in records["erasure"].values()))):
        if not _opens(digest, proofs, files.pop(note_name(digest))):
            yield f"{note_name(digest)} is not what the reviewer wrote."


def _check_input(files: Files, proofs: Proofs, decision: dict[str, Any]) -> Iterator[str]:
    values = files.pop(values_name(table=values_name(table=False) not in files))
    reference = files.pop(REFERENCE)
    msgspec.json.decode(reference, type=str)
    if not _opens(decision["input_id"], proofs, reference + values):
        yield "The input is not the one that was submitted."
    if PICTURE in files and Image.open(BytesIO(files.pop(PICTURE)), formats=["PNG"]).tobytes() != values:
        yield f"{PICTURE} does not show the input."


def _opens(digest: str, proofs: Proofs, content: bytes) -> bool:
    """A salt of another length could swallow the start of the content."""
    salt = proofs.salts.get(digest, b"")
    return len(salt) == SALT_BYTES and sha256(salt + content).hexdigest() == digest
