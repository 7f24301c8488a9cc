"""Writes the list of traced calls in docs/lazy.md from the table of hooks. It needs every traced library."""

import importlib
import os
from pathlib import Path

from headrace._tracing import _hooks

PAGE = Path(__file__).resolve().parents[1] / "docs" / "lazy.md"
START = "<!-- Written by scripts/lazy_calls.py. Edit the hooks' sentences, and run it again. -->\n"
END = "<!-- End of the list. -->\n"
TITLES = {"PIL": "Pillow", "numpy": "NumPy", "cv2": "OpenCV"}
ORDER = ["Pillow", "NumPy", "torch", "torchvision", "OpenCV"]


def tables() -> str:
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # It would ask the network.
    _hooks.install()
    for library in _hooks.LIBRARIES:
        importlib.import_module(library)
    rows = sorted(row._replace(library=TITLES.get(row.library, row.library)) for row in _hooks.ROWS)
    lines = []
    for library in dict.fromkeys([*ORDER, *(row.library for row in rows)]):
        calls: dict[tuple[str, str], list[str]] = {}  # Names with the same sentence share a row.
        for row in rows:
            if row.library == library:
                rounds = f" `--allow-rounding` adds {row.rounds}" if row.rounds else ""
                prose = "" if row.calls[0] == row.calls[-1] == "`" else row.calls
                calls.setdefault(((row.says or "Always.") + rounds, prose), []).append(row.calls)
        lines += ["", f"| {library} | Stays lazy |", "|---|---|"]
        lines += [f"| {', '.join(names)} | {sentence} |" for (sentence, _), names in calls.items()]
    return "\n".join([*lines, "", ""])


def text() -> str:
    before, _, rest = PAGE.read_text().partition(START)
    return before + START + tables() + END + rest.partition(END)[2]


if __name__ == "__main__":
    PAGE.write_text(text())
