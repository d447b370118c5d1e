"""Verifying the ledger itself: its keys, its signed checkpoints, its tree and its entries."""

from collections.abc import Iterator, Sequence
from itertools import chain

from django.db.models import Max, Q

from casebase.ledger import keys
from casebase.ledger.entries import is_stamped
from casebase.ledger.sequencer import unsealed
from casebase.ledger.tree import HEIGHT, WIDTH, Tree
from casebase.models import Entry, Seal, SigningKey, Tile
from casebase.verification.findings import Findings, as_text, pages
from casetrace.errors import Refused
from casetrace.evidence.merkle import Frontier, leaf_hash, root_of
from casetrace.evidence.signatures import PublicKey, SignedCheckpoint, Succession, trusted_from
from casetrace.progress import Progress

Terms = list[tuple[int, PublicKey]]
"""Each key, after the position of the entry that brought it in."""


def check_history(
    findings: Findings, saved: Sequence[SignedCheckpoint], given: PublicKey | None, progress: Progress
) -> None:
    size = Seal.objects.aggregate(size=Max("size"))["size"] or 0
    terms = _check_keys(findings, given)
    _check_seals(findings, terms, size, progress)
    _check_tiles(findings, size)
    _check_entries(findings, size, progress)
    for checkpoint in saved:
        _check_saved(findings, checkpoint, terms, size)


def check_latest(findings: Findings, saved: Sequence[SignedCheckpoint]) -> None:
    latest = Seal.objects.order_by("size").last()
    if latest:
        terms, findings.checkpoint, findings.entries = _check_keys(findings, None), latest.note, latest.size
        for checkpoint in {latest.checkpoint, *saved}:
            _check_saved(findings, checkpoint, terms, latest.size)


def _check_keys(findings: Findings, given: PublicKey | None) -> Terms:
    terms, successions = [], []
    for key in chain.from_iterable(pages(SigningKey.objects.all(), findings, "number")):
        position = Entry.objects.filter(subject=key.pk).values_list("position", flat=True).first()
        try:
            terms.append((position or 0, key.public))
        except Refused:
            findings.add(SigningKey, key.pk, "is not a public key.")
            continue
        successions.append(Succession(key.text, key.endorsement))
        if len(terms) > 1 and key.endorsement is None:
            findings.notes.append(f"At entry {position}, a new key replaced one that was lost: {key.text}")
    if not terms:
        return terms
    # The database cannot vouch for its own keys: whoever rewrote it could have signed with theirs.
    current = terms[-1][1]
    if given and current not in trusted_from([given], successions):
        findings.add("key", current, "signs the ledger, and is neither the key given nor one that it handed over to.")
    if not given and not keys.signer_of(current):
        findings.add("key", current, "signs the ledger, and is not in the keys folder. Name a key that you trust.")
    return terms


def _signed(terms: Terms, checkpoint: SignedCheckpoint) -> bool:
    in_force = [key for position, key in terms if position < checkpoint.size]
    return bool(in_force) and in_force[-1].signed(checkpoint.note)


def _leaves(size: int) -> Iterator[bytes]:
    for number in range(-(-size // WIDTH)):
        yield from (Tree().tile(0, number) + [b""] * WIDTH)[:WIDTH]


def _check_seals(findings: Findings, terms: Terms, size: int, progress: Progress) -> None:
    frontier, leaves, before, parted = Frontier(), _leaves(size), 0, False
    for seal in chain.from_iterable(pages(Seal.objects.all(), findings)):
        if seal.start != before:
            findings.add(Seal, seal.size, f"follows a seal of size {seal.start}, and the one before it has {before}.")
        before = seal.size
        try:
            checkpoint = seal.checkpoint
        except Refused:
            findings.add(Seal, seal.size, "is not a signed checkpoint.")
            continue
        if (checkpoint.size, checkpoint.note) != (seal.size, seal.note) or not _signed(terms, checkpoint):
            findings.add(Seal, seal.size, "was not signed by the key in force.")
            continue
        while frontier.size < seal.size:
            frontier.add(next(leaves))
        if frontier.root() != checkpoint.root and not parted:
            findings.add(Seal, seal.size, f"signs another history: the tree changed at entry {seal.start} or after.")
            parted = True
        findings.checkpoint = seal.note
        progress("Checking signatures", seal.size, size)


def _check_tiles(findings: Findings, size: int) -> None:
    """The seals vouch for level 0, and each level for the one above, from which proofs are made."""
    expected = Q(pk__in=[])
    for level in range(-(-size.bit_length() // HEIGHT)):
        count = size >> HEIGHT * level
        expected |= Q(level=level, number__lt=-(-count // WIDTH))
        for number, start in enumerate(range(0, count, WIDTH)):
            places, tile = range(start, min(start + WIDTH, count)), Tree().tile(level, number)
            below = [root_of(Tree().tile(level - 1, place)) for place in places] if level else tile
            if len(tile) != len(places) or tile != below:
                findings.add(Tile, f"{level}/{number}", "is missing, or does not match the tree.")
            if len(tile) == 0 and not Tile.objects.filter(level=level, number__gt=number).exists():
                break
    for id in as_text(Tile.objects.exclude(expected), "pk"):
        findings.add(Tile, id, "lies beyond the latest signed checkpoint.")


def _check_entries(findings: Findings, size: int, progress: Progress) -> None:
    expected = 0
    for page in pages(Entry.objects.exclude(position=None), findings, "position"):
        tree = Tree()
        findings.entries += len(page)
        for entry in page:
            if not isinstance(entry.position, int) or not 0 <= entry.position < size:
                findings.add(Entry, entry.position, "lies beyond the latest signed checkpoint.")
                continue
            _report_gap(findings, expected, entry.position)
            expected = entry.position + 1
            if leaf_hash(bytes(entry.leaf())) != tree.node(0, entry.position):
                findings.add(Entry, entry.position, "is not the entry that was signed at this position.")
        progress("Checking entries", expected, size)
    _report_gap(findings, expected, size)
    for entry in chain.from_iterable(pages(unsealed(), findings)):
        findings.entries += 1
        findings.unsealed += 1
        if not is_stamped(entry.leaf()):
            text = f"({entry.action}, {entry.subject}) was not written by Casetrace with this case base's secret."
            findings.add(Entry, f"with id {entry.pk}", text)


def _report_gap(findings: Findings, start: int, end: int) -> None:
    if start < end:
        findings.add(Entry, start, "is missing." if end == start + 1 else f"is missing, as are all up to {end - 1}.")


def _check_saved(findings: Findings, saved: SignedCheckpoint, terms: Terms, size: int) -> None:
    name = f"of {saved.at:%F %T} UTC"
    if not any(key.signed(saved.note) for _, key in terms):
        findings.add("checkpoint", name, "was signed by none of this ledger's keys. One of the two is not genuine.")
    elif saved.size > size:
        findings.add(
            "checkpoint", name, f"covers {saved.size:,} entries, and {size:,} are left: history was cut short."
        )
    elif Tree().root(saved.size) != saved.root:
        findings.add("checkpoint", name, f"has other entries among its {saved.size:,}: history was rewritten.")
