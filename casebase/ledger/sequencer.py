"""Giving committed entries their positions, and signing the tree. Writers never wait for it, nor for each other."""

import logging
import secrets
from collections.abc import Sequence
from functools import cache, partial
from io import BytesIO
from itertools import groupby

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from casebase.access import OPERATOR
from casebase.ledger import keys
from casebase.ledger.entries import is_stamped, record
from casebase.ledger.tree import Tree
from casebase.locks import lock_table
from casebase.models import Entry, Seal, SigningKey
from casebase.storage import write_whole
from casetrace.errors import Refused
from casetrace.evidence.leaves import Leaf
from casetrace.evidence.merkle import leaf_hash
from casetrace.evidence.signatures import PublicKey, Signer

_BATCH = 4096
"""Entries per transaction, during which SQLite's other writers wait."""

logger = logging.getLogger(__name__)


class Unsealable(Refused):
    """The key is not here, or the tree is not the one that was signed."""


def unsealed() -> QuerySet[Entry]:
    return Entry.objects.filter(position=None).order_by("id")


def seal() -> None:
    """Sign all that is committed by now. An entry that Casetrace did not write is left out, for `verify` to name."""
    after, last = 0, unsealed().values_list("id", flat=True).last() or 0
    while after < last:
        with transaction.atomic():
            lock_table(Seal)
            signer = _signer()
            batch = [entry.leaf() for entry in unsealed().filter(id__gt=after)[:_BATCH]]
            _sign(list(filter(is_stamped, batch)), signer, signer.public)
        after = (batch[-1].id or last) if len(batch) == _BATCH else last


def keep_sealing() -> None:
    """The scheduler's chore. It gives each reason for not signing once, and not every second."""
    try:
        seal()
        _complain.cache_clear()
    except Refused as error:
        _complain(str(error))


@cache
def _complain(reason: str) -> None:
    logger.error(reason)


def _signer() -> Signer:
    key = SigningKey.objects.last()
    if key is None:
        if Seal.objects.exists():
            raise Unsealable("The ledger's keys are gone from the database. Run `casetrace verify`.")
        signer = keys.generate(f"casetrace/{secrets.token_hex(8)}")
        _introduce("key.created", SigningKey(number=1, text=str(signer.public)), signer, signer.public)
        return signer
    if held := keys.signer_of(key.public):
        return held
    raise Unsealable(
        f"New entries cannot be signed here, because the ledger's key {keys.path_of(key.public).name} is not in the "
        "keys folder. Put it back or, if it is lost, run `casetrace ledger rotate --lost`."
    )


@transaction.atomic
def rotate(*, lost: bool = False, adopt: bool = False) -> SigningKey:
    """Sign with a new key from now on. The old one vouches for it, unless it is `lost` or no longer secret.

    With `adopt`, entries that were stamped with another secret are signed too, and the ledger says how many.
    """
    lock_table(Seal)
    old = None if lost and SigningKey.objects.exists() else _signer()
    previous = SigningKey.objects.latest("number")
    signer = keys.generate(previous.public.origin)
    endorsement = old.endorse(signer.public) if old else None
    key = SigningKey(number=previous.number + 1, text=str(signer.public), endorsement=endorsement)
    leaves = (entry.leaf() for entry in unsealed().iterator())
    foreign = [leaf for leaf in leaves if not is_stamped(leaf)] if adopt else []
    _introduce("key.rotated" if old else "key.replaced", key, signer, previous.public, foreign)
    transaction.on_commit(partial(keys.path_of(previous.public).unlink, missing_ok=True))
    transaction.on_commit(seal)
    return key


def _introduce(action: str, key: SigningKey, signer: Signer, before: PublicKey, adopted: Sequence[Leaf] = ()) -> None:
    """A key's first signature covers its own entry, so the ledger says which key must have signed each seal."""
    record(action, key, by=OPERATOR, detail={"key": key.text} | ({"adopted": len(adopted)} if adopted else {}))
    _sign([Entry.objects.get(subject=key.pk).leaf(), *adopted], signer, before)


def _sign(leaves: Sequence[Leaf], signer: Signer, before: PublicKey) -> None:
    """`before` is the key that made the latest seal."""
    if not leaves:
        return
    tree, start = _signed_tree(before)
    for position, leaf in enumerate(leaves, start):
        leaf.position = position
    # Ids seldom have gaps, so a batch takes few statements.
    for shift, run in groupby(enumerate(leaves, start), lambda pair: pair[0] - (pair[1].id or 0)):
        ids = [leaf.id for _, leaf in run]
        Entry.objects.filter(id__range=(ids[0], ids[-1])).update(position=F("id") + shift)
    tree.extend(start, [leaf_hash(bytes(leaf)) for leaf in leaves])
    size = start + len(leaves)
    made = Seal.objects.create(start=start, size=size, note=signer.checkpoint(size, tree.root(size), timezone.now()))
    # A copy that the tree contradicts is evidence, and stays.
    witnessed = keys.witnessed(signer.public)
    if witnessed is None or tree.root(witnessed.size) == witnessed.root:
        transaction.on_commit(partial(write_whole, keys.witness_path(signer.public), BytesIO(made.note.encode())))


def _signed_tree(key: PublicKey) -> tuple[Tree, int]:
    """Return the tree and its size, once it is clear that nobody is getting us to sign a history of their own."""
    tree, latest = Tree(), Seal.objects.order_by("size").last()
    if latest is None:
        return tree, 0
    if not (key.signed(latest.note) and tree.root(latest.size) == latest.checkpoint.root):
        raise Unsealable("The ledger does not match its latest signed checkpoint. Run `casetrace verify`.")
    return tree, latest.size
