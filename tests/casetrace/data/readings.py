"""Plain views of a reading, and one small table."""

from casetrace.data.records import to_records

LOANS = """\
id,age,income,city,opened,outcome
007,34,1200.5,Zürich,2024-01-31,paid
008,51,,São Paulo,2023-12-02,default
009,27,980.25,Málaga,2022-03-04,paid
010,45,15000,Zürich,,default
"""


def rows(reading):
    return to_records(reading.instances)


def column(reading, name):
    return [row[name] for row in rows(reading)]


def kinds(reading):
    return {column.name: column.kind for column in reading.instances.schema.columns}


def labels(reading):
    classes = reading.instances.schema.classes
    return [classes[number] if number >= 0 else None for number in reading.instances.labels]


def notes(reading):
    return " ".join(reading.notes)


def content(reading):
    return kinds(reading), rows(reading), labels(reading), reading.instances.ids.to_pylist()


def one_column(*values):
    """A table whose column `x` has these cells."""
    return "x,y\n" + "".join(f'"{value}",{"ab"[row % 2]}\n' for row, value in enumerate(values))
