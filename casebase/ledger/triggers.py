"""Triggers by which the database itself refuses to change or delete evidence. They follow from the models."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.apps import apps
from django.db import connection, transaction
from django.db.models import Model

from casebase.models import Entry, Erasable, Record, Seal, Tile

_PREFIX = "keep_"
_MESSAGE = "Evidence cannot be changed or deleted."
_FUNCTION = f"""CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS
$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{_MESSAGE}'; END $$"""


def _changes(model: type[Model]) -> tuple[tuple[str, ...], str] | None:
    """The fields that may change and the condition on which they may not, or None for what is not evidence."""
    if issubclass(model, Record):
        return model.changing, ""
    if issubclass(model, Erasable):
        return ("salt", *model.blank), "length(NEW.salt) > 0"
    rules: dict[type[Model], tuple[tuple[str, ...], str]] = {
        Entry: (("position",), "OLD.position IS NOT NULL"),
        Tile: (("hashes",), "substr(NEW.hashes, 1, length(OLD.hashes)) <> OLD.hashes"),
        Seal: ((), ""),
    }
    return rules.get(model)


def _wanted() -> dict[str, str]:
    """Each trigger's definition, by its name."""
    postgres, quote = connection.vendor == "postgresql", connection.ops.quote_name
    refuse = "EXECUTE FUNCTION refuse_change()" if postgres else f"BEGIN SELECT RAISE(ABORT, '{_MESSAGE}'); END"
    tables = connection.introspection.table_names()
    wanted: dict[str, str] = {}
    for model in apps.get_app_config("casebase").get_models():
        if (table := model._meta.db_table) not in tables or not (changes := _changes(model)):
            continue
        changing, unless = changes
        fixed = ", ".join(quote(str(f.column)) for f in model._meta.concrete_fields if f.name not in changing)
        events = {"rows": f"DELETE ON {table} FOR EACH ROW", "fields": f"UPDATE OF {fixed} ON {table} FOR EACH ROW"}
        events |= {"rule": f"UPDATE ON {table} FOR EACH ROW WHEN ({unless})"} if unless else {}
        events |= {"table": f"TRUNCATE ON {table}"} if postgres else {}
        wanted |= {f"{_PREFIX}{table}_{name}": f"BEFORE {event} {refuse}" for name, event in events.items()}
    return wanted


def _present() -> set[str]:
    enabled = "SELECT tgname FROM pg_trigger WHERE tgenabled <> 'D'"
    with connection.cursor() as cursor:
        cursor.execute(enabled if connection.vendor == "postgresql" else "SELECT name FROM sqlite_master")
        return {name for (name,) in cursor.fetchall() if name.startswith(_PREFIX)}


def missing() -> set[str]:
    return _wanted().keys() - _present()


def remove(**_: object) -> None:
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("DROP FUNCTION IF EXISTS refuse_change CASCADE")
        else:
            for name in _present():
                cursor.execute(f"DROP TRIGGER {connection.ops.quote_name(name)}")


def install(**_: object) -> None:
    """Runs after every migration, since SQLite drops the triggers of a table that it rebuilds."""
    with transaction.atomic(), connection.cursor() as cursor:
        remove()
        if connection.vendor == "postgresql":
            cursor.execute(_FUNCTION)
        for name, definition in _wanted().items():
            cursor.execute(f"CREATE TRIGGER {name} {definition}")


@contextmanager
def lifted() -> Iterator[None]:
    """Within a transaction, no other connection ever sees them gone."""
    remove()
    try:
        yield
    finally:
        install()
