"""Proofs for people who hold a signed checkpoint, and not the database."""

from collections.abc import Iterable

from casebase.access import Conflict
from casebase.ledger.tree import Tree
from casebase.models import Entry
from casetrace.errors import Refused
from casetrace.evidence import merkle
from casetrace.evidence.bundles import Inclusion


def inclusions(entries: Iterable[Entry], size: int) -> list[Inclusion]:
    """Show that the checkpoint of this size covers each entry."""
    tree, found = Tree(), []
    for entry in entries:
        if entry.position is None or entry.position >= size:
            raise Conflict("The ledger has not been signed since this changed. Try again in a moment.")
        path = merkle.inclusion_proof(tree.node, entry.position, size)
        found.append(Inclusion(bytes(entry.leaf()).decode(), tuple(path)))
    return found


def consistency(earlier: int, size: int) -> list[bytes]:
    """Show that the checkpoint of this size extends an earlier one."""
    if not 0 < earlier <= size:
        raise Refused(f"An earlier checkpoint covers between 1 and {size:,} entries, not {earlier:,}.")
    return merkle.consistency_proof(Tree().node, earlier, size)
