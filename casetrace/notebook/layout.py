"""Laying out pictures in a sheet, and text in a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from PIL import Image, ImageDraw, ImageFont

from casetrace.arrays import Array
from casetrace.twins.pictures import draw

_TILE, _GAP, _LINE, _COLUMNS = 84, 8, 16, 10
_STRIP = _TILE + 3 * _LINE + 3 * _GAP


@dataclass(frozen=True)
class Tile:
    picture: Array
    caption: str
    map: Sequence[Sequence[float]] | None = None


@dataclass(frozen=True)
class Strip:
    title: str
    tiles: Sequence[Tile]


def sheet(strips: Sequence[Strip]) -> Image.Image:
    image = Image.new("RGB", (_GAP + _COLUMNS * (_TILE + _GAP), _STRIP * len(strips)), "white")
    pen, large, small = ImageDraw.Draw(image), ImageFont.load_default(14), ImageFont.load_default(12)
    for line, strip in enumerate(strips):
        pen.text((_GAP, line * _STRIP + _GAP), strip.title, "black", large)
        for column, tile in enumerate(strip.tiles):
            left, top = _GAP + column * (_TILE + _GAP), line * _STRIP + 2 * _GAP + _LINE
            image.paste(draw(tile.picture, tile.map, _TILE), (left, top))
            pen.text((left, top + _TILE + 2), tile.caption, "#333333", small, spacing=2)
    return image


def table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    def line(cells: Sequence[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f"<table><thead>{line(heads, 'th')}</thead><tbody>{''.join(line(row, 'td') for row in rows)}</tbody></table>"
