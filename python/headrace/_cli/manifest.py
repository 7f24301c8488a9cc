"""The rows of `manifest.csv`, which say where each source went."""

import csv
import io
from collections.abc import Sequence
from typing import NamedTuple

# A spreadsheet takes a cell that starts with one of these for a formula. The quote itself is among them, so
# that dropping one leading quote always gives the text back.
_NEED_QUOTE = ("=", "+", "-", "@", "\t", "\r", "\n", " ", "'", "\uff1d", "\uff0b", "\uff0d", "\uff20")


class Row(NamedTuple):
    source: str
    file: str = ""
    row: str = ""
    error: str = ""


def encode(rows: Sequence[Sequence[str]]) -> bytes:
    """CSV in UTF-8. A file name that is not UTF-8 keeps its bytes."""
    if not {cell[:1] for row in rows for cell in row}.isdisjoint(_NEED_QUOTE):
        rows = [[f"'{cell}" if cell.startswith(_NEED_QUOTE) else cell for cell in row] for row in rows]
    text = io.StringIO()
    # Where semicolons separate cells, an unquoted name could start a new one.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue().encode("utf-8", "surrogateescape")


def decode(data: bytes) -> list[Row]:
    """The rows that `encode` was given."""
    text = io.StringIO(data.decode("utf-8", "surrogateescape"), newline="")
    return [Row(*(cell.removeprefix("'") for cell in row)) for row in csv.reader(text)]


HEADER = ",".join(Row._fields).encode() + b"\r\n"
