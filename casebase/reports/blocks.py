"""The parts that a report is laid out in. The page and the PDF draw the same ones, and word nothing themselves."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Text:
    kind: Literal["text", "note", "heading", "code"]
    text: str


@dataclass(frozen=True)
class Points:
    kind: Literal["points", "attention"]
    items: tuple[str, ...]


@dataclass(frozen=True)
class Figure:
    value: str
    name: str


@dataclass(frozen=True)
class Figures:
    items: tuple[Figure, ...]
    kind: Literal["figures"] = "figures"


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["text", "name", "brief", "number", "bar", "id"] = "number"
    """Text takes the spare width, a name takes a little of it, and the others are never wrapped."""


@dataclass(frozen=True)
class Cell:
    """In a text column, lines after the first are drawn as an aside."""

    text: str
    bar: float | None = None
    """Its length, from 0 to 100."""
    link: tuple[str, ...] = ()
    """A kind of record, and the keys of one."""


@dataclass(frozen=True)
class Table:
    columns: tuple[Column, ...]
    rows: tuple[tuple[Cell, ...], ...]
    kind: Literal["table"] = "table"

    @property
    def cells(self) -> list[list[tuple[Column, Cell]]]:
        return [list(zip(self.columns, row, strict=True)) for row in self.rows]


@dataclass(frozen=True)
class Box:
    """In hundredths of the plot, from its top left corner."""

    x: float
    y: float
    width: float
    height: float
    colour: str
    """c0 to c4, faint or before, as the page's styles and the PDF's template name them."""
    title: str


@dataclass(frozen=True)
class Tick:
    at: float
    text: str


@dataclass(frozen=True)
class Key:
    colour: str
    text: str


@dataclass(frozen=True)
class Chart:
    description: str
    boxes: tuple[Box, ...]
    x: tuple[Tick, ...]
    y: tuple[Tick, ...]
    legend: tuple[Key, ...]
    kind: Literal["chart"] = "chart"


Block = Text | Points | Figures | Table | Chart


@dataclass(frozen=True)
class Section:
    title: str
    blocks: tuple[Block, ...]


@dataclass(frozen=True)
class Layout:
    title: str
    subtitle: str
    footer: str
    sections: tuple[Section, ...]


def table(columns: list[Column], rows: list[list[Cell | str | int]]) -> Table:
    def cell(value: Cell | str | int) -> Cell:
        return value if isinstance(value, Cell) else Cell(value if isinstance(value, str) else f"{value:,}")

    return Table(tuple(columns), tuple(tuple(map(cell, row)) for row in rows))


def figures(*pairs: tuple[str | int, str]) -> Figures:
    return Figures(tuple(Figure(value if isinstance(value, str) else f"{value:,}", name) for value, name in pairs))
