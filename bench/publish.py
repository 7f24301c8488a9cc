"""Writes the results of run.py into the manual: `python bench/publish.py results.json docs`."""

import json
import re
import sys
from pathlib import Path
from typing import Any

import chart
from rows import TABLES, Result

_RATES = "| Row | Work | A second | Against | A second | Ratio |\n|---|---|--:|---|--:|--:|"
_TIMES = (
    "| Row | File | Batch without it, ms | With it, ms | Alone, ms | Pillow, ms | Ratio |\n"
    "|---|---|--:|--:|--:|--:|--:|"
)


def _rounded(figure: float) -> str:
    """To three digits, since runs differ by more than the fourth."""
    figure = float(f"{figure:.3g}")
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:g}"


def _cells(ours: Result, peer: Result) -> list[str]:
    if "batch_with_it" in ours:
        times = ours["batch_without_it"], ours["batch_with_it"], ours["milliseconds"], peer["milliseconds"]
        return [_rounded(time) for time in times]
    return [_rounded(ours["images_per_second"]), peer["name"], _rounded(peer["images_per_second"])]


def _table(title: str, measured: dict[str, Any]) -> str:
    """Leaves out the rows that lack a side."""
    lines = [_TIMES if title == "hard files" else _RATES]
    for name, row in TABLES[title].items():
        if ratio := measured.get(name, {}).get("ratio"):
            ours, peer = measured[name]["headrace"], measured[name]["peer"]
            cells = f"`{name}`", row.work + ours.get("note", ""), *_cells(ours, peer), _rounded(ratio)
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) if lines[1:] else "These rows have no current figure."


def write(results: Path, docs: Path) -> None:
    """Each table of the page follows a comment that names it."""
    measured, page = json.loads(results.read_text())["rows"], docs / "performance.md"

    def replaced(old: re.Match[str]) -> str:
        return f"{old[1]}{_table(old[2], measured)}\n"

    page.write_text(re.sub(r"(<!-- table: (.+) -->\n\n)(?:.+\n)+", replaced, page.read_text()))
    chart.draw(results, docs / "speed.svg")


if __name__ == "__main__":
    write(Path(sys.argv[1]), Path(sys.argv[2]))
