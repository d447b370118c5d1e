"""Random changes behind the application's back. Each returns the names by which `verify` may report it."""

from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from uuid import UUID

from django.core.files.storage import default_storage
from django.db import connection
from django.db.models import Max

from casebase import holdings
from casebase.models import Entry, Seal, Tile
from casebase.models.base import Document
from casebase.verification.records import ERASABLES, RECORDS


def _some_row(random):
    models = [*RECORDS, *ERASABLES, *[Entry] * 4, Seal, Tile]
    model = random.choice([model for model in models if model.objects.exists()])
    return random.choice(list(model.objects.order_by("pk")))


def _names(row):
    kind = type(row).__name__.lower()
    if isinstance(row, Entry):
        return {(kind, str(row.position)), (kind, f"with id {row.pk}")}
    if isinstance(row, Tile | Seal):
        # A gap in the tree or among the seals shows beside it.
        return {("tile", None), ("seal", None), ("entry", None)}
    return {(kind, str(row.pk))}


def _other(value, random):
    match value:
        case bool():
            return not value
        case int() | float():
            return value + random.choice([1, 1000])
        case UUID():
            return UUID(int=random.getrandbits(128))
        case bytes() | memoryview():
            return _flipped(bytes(value) or b"\0", random)
        case str():
            place = random.randrange(len(value) or 1)
            return value[:place] + ("7" if value[place : place + 1] != "7" else "8") + value[place + 1 :]
        case list():
            return value[1:] or [0] if value != [0] else []
        case dict():
            key = random.choice([*value, "added"])
            return value | {key: _other(value.get(key, 0), random)}
        case None:
            return 1
    return value + timedelta(microseconds=1)


def _flipped(data, random):
    place = random.randrange(len(data))
    return data[:place] + bytes([data[place] ^ 1 << random.randrange(8)]) + data[place + 1 :]


def edit(random, _):
    row = _some_row(random)
    name = random.choice([f.attname for f in row._meta.concrete_fields if getattr(row, f.attname) is not None][1:])
    type(row).objects.filter(pk=row.pk).update(**{name: _other(getattr(row, name), random)})
    return _names(row)


def garble(random, _):
    """Leave JSON that does not parse."""
    columns = []
    while not columns:
        row = _some_row(random)
        columns = [field.column for field in row._meta.fields if isinstance(field, Document)]
    with connection.cursor() as cursor:
        key = row._meta.pk.get_db_prep_value(row.pk, connection)
        cursor.execute(f"UPDATE {row._meta.db_table} SET {random.choice(columns)} = '{{' WHERE id = %s", [key])
    return _names(row)


def delete(random, _):
    row = _some_row(random)
    type(row).objects.filter(pk=row.pk)._raw_delete(connection.alias)
    return _names(row)


def insert(random, _):
    row = _some_row(random)
    last = Entry.objects.aggregate(last=Max("position"))["last"]
    row.pk = None if isinstance(row, Entry | Tile) else _other(row.pk, random)
    for name in {"name", "number", "hashed", "start"} & set(vars(row)):
        setattr(row, name, _other(getattr(row, name), random))
    if isinstance(row, Entry):
        row.position, row.action = random.choice([None, last + 1]), "flag.dismissed"
    row.save(force_insert=True)
    return _names(row)


def reorder(random, _):
    first, second = random.sample(list(Entry.objects.order_by("id")), 2)
    for entry, position in ((first, None), (second, first.position), (first, second.position)):
        Entry.objects.filter(pk=entry.pk).update(position=position)
    return _names(first)


def damage(random, undo):
    name = random.choice(sorted({file.name for file in holdings.named()}))
    path = Path(default_storage.path(name))
    data = undo.enter_context(_put_back(path))
    if (changed := random.choice([_flipped(data, random), data[:-1], data + b"\0", None])) is None:
        path.unlink()
    else:
        path.write_bytes(changed)
    return {("file", name)}


@contextmanager
def _put_back(path):
    data = path.read_bytes()
    yield data
    path.write_bytes(data)


CHANGES = (edit, edit, edit, garble, delete, delete, insert, insert, reorder, damage)
