"""The ledger: its entries, the Merkle tree over them, and the signatures on that tree."""

from functools import cached_property, lru_cache

from django.db import models

from casebase.models.base import Document, Record, spell
from casebase.models.projects import Project
from casetrace.evidence.leaves import Leaf
from casetrace.evidence.signatures import PublicKey, SignedCheckpoint

_spell_shared = lru_cache(maxsize=16)(spell)
"""A batch of entries has one project and one time."""


class Entry(models.Model):
    """Who did what to which record and when, with the record's digest afterwards. Never a user's values."""

    position = models.PositiveBigIntegerField(null=True, unique=True)
    """Given by the sequencer once the entry is committed. Ids have gaps, and positions have none."""
    project = models.ForeignKey(Project, models.PROTECT, null=True, related_name="entries")
    """None for a change of the signing key, which all projects share."""
    at = models.DateTimeField()
    actor = models.CharField(max_length=150)
    action = models.CharField(max_length=48)
    kind = models.CharField(max_length=32)
    """The record's model."""
    subject = models.UUIDField(db_index=True)
    digest = models.CharField(max_length=64)
    detail = Document(null=True)
    stamp = models.CharField(max_length=32)
    """Shows the sequencer that Casetrace wrote the entry, and not someone who can only reach the database."""

    def leaf(self) -> Leaf:
        return Leaf(
            self.position,
            self.pk,
            _spell_shared(self.project_id) if self.project_id else None,
            _spell_shared(self.at),
            self.actor,
            self.action,
            self.kind,
            str(self.subject),
            self.digest,
            self.detail,
            self.stamp,
        )


class Tile(models.Model):
    """Up to 256 neighbouring hashes of the tree, at the height 8 * level. Those of level 0 are the entries'."""

    level = models.PositiveSmallIntegerField()
    number = models.PositiveBigIntegerField()
    hashes = models.BinaryField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("level", "number"), name="one_tile_per_place"),)


class Seal(models.Model):
    """A signed checkpoint of the ledger, which has nothing to do with a run's checkpoints."""

    size = models.PositiveBigIntegerField(primary_key=True)
    start = models.PositiveBigIntegerField(unique=True)
    """The size of the seal before it. Being unique, it keeps the ledger from forking."""
    note = models.TextField()

    @cached_property
    def checkpoint(self) -> SignedCheckpoint:
        return SignedCheckpoint.parse(self.note)


class SigningKey(Record):
    """The public half of a key. The one with the highest number signs."""

    number = models.PositiveIntegerField(unique=True)
    text = models.TextField()
    endorsement = models.TextField(null=True)  # noqa: DJ001 - the first key has none, nor has one for a lost key
    """The key before it, vouching for it."""

    class Meta:
        ordering = ("number",)

    @cached_property
    def public(self) -> PublicKey:
        return PublicKey.parse(self.text)
