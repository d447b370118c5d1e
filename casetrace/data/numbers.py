"""Numbers as people write them: with a decimal point or comma, thousands marks, and a currency or per cent sign."""

import re
import unicodedata
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from casetrace.data.cells import Cells, mapped, matching, proven
from casetrace.data.schema import DecimalMark

_SIGNS = "$€£¥₹%"
_BEFORE, _AFTER = rf"^[-+{_SIGNS} ]*", rf"[{_SIGNS} ]*$"
_EITHER_WAY = _BEFORE + r"[1-9]\d{0,2}[.,]\d{3}" + _AFTER


def _proof(mark: str, other: str) -> str:
    forms = (
        rf"\d*[{mark}](\d{{1,2}}|\d{{4,}}|\d+[eE][-+]?\d+)",
        rf"(0?|\d{{4,}})[{mark}]\d{{3}}",
        rf"\d{{1,3}}([{other} '\x{{a0}}\x{{202f}}]\d{{2,3}})+[{mark}]\d+",
        rf"[1-9]\d{{0,2}}([{other}]\d{{3}}){{2,}}",
    )
    return f"{_BEFORE}({'|'.join(forms)}){_AFTER}"


def _form(mark: str, other: str) -> re.Pattern[str]:
    """Thousands come in threes, or in twos before the last three, as in India."""
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"
    return re.compile(rf"[-+]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?")


_PROOFS: dict[DecimalMark, str] = {".": _proof(".", ","), ",": _proof(",", ".")}
_FORMS = {".": _form(".", ","), ",": _form(",", ".")}
_TO_PYTHON = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_LOOKALIKES = str.maketrans("\N{MINUS SIGN}\N{RIGHT SINGLE QUOTATION MARK}", "-'")


def proven_mark(text: Cells) -> DecimalMark | None:
    return proven(marked(text), _PROOFS)


def marked(text: Cells) -> Cells:
    return matching(text, "[.,]")


def either_way(text: Cells) -> Cells:
    """Return the values such as 1.234, whose mark may be for decimals or for thousands."""
    return matching(text, _EITHER_WAY)


def number_of(text: str, mark: DecimalMark, signs: str = _SIGNS) -> float | None:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_LOOKALIKES)
    if not _FORMS[mark].fullmatch(text):
        for sign in signs:
            if text.lstrip("-+").startswith(sign) or text.endswith(sign):
                return number_of(text.replace(sign, "", 1).strip(), mark, signs="")
        return None
    with suppress(ValueError):
        return float(text.translate(_TO_PYTHON[mark]))
    return None


def is_number(text: str) -> bool:
    return number_of(text, ".") is not None or number_of(text, ",") is not None


def to_numbers(text: Cells, mark: DecimalMark) -> Cells:
    """Return floats, with null for what is not a number. A column has one currency: the first that it shows."""
    if mark == "." or not pc.any(pc.match_substring(text, ".")).as_py():
        with suppress(pa.ArrowInvalid):
            return (text if mark == "." else pc.replace_substring(text, ",", ".")).cast(pa.float64())
    signed = matching(text, f"[{_SIGNS}]")[:1].to_pylist()
    sign = next((sign for sign in _SIGNS if sign in str(signed)), "")
    return mapped(text, lambda value: number_of(value, mark, sign), pa.float64())
