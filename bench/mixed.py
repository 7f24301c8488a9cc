"""Photos with 2% of progressive files among them, which host threads decode while the GPU works."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from headrace._cli import inputs
from PIL import Image

ONE_IN = 50
MOST_PHOTOS = 100


def is_clean(path: str) -> bool:
    try:
        with Image.open(path) as photo:
            return photo.format == "JPEG" and photo.mode != "CMYK" and not photo.info.get("progressive")
    except OSError:
        return False


def made_progressive(path: str, target: Path) -> str:
    with Image.open(path) as photo:
        photo.save(target, quality="keep", subsampling="keep", progressive=True)
    return str(target)


def rates(folder: Path, measure: Callable[[str], dict[str, Any]]) -> list[dict[str, Any]]:
    """The mixed rate, and the bound on it that the rates of clean and of progressive files alone give."""
    found = inputs.find([str(folder.resolve())])
    clean = list(filter(is_clean, found[:: max(len(found) // MOST_PHOTOS, 1)]))[:MOST_PHOTOS]
    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        slow = [made_progressive(path, Path(scratch, f"{n}.jpg")) for n, path in enumerate(clean)]
        sets = {"clean": clean, "progressive": slow, "mixed": clean * (ONE_IN - 1) + slow}
        for name, paths in sets.items():
            Path(scratch, name).write_bytes(os.fsencode("\n".join(paths)))
            results[name] = measure(f"@{scratch}/{name}")
            if "error" in results[name]:
                return [results[name]] * 2
    fast_rate, slow_rate = (results[name]["images_per_second"] for name in ("clean", "progressive"))
    bound = {
        "images_per_second": min(fast_rate, ONE_IN * slow_rate),
        "name": f"lower of clean {fast_rate:,.0f} and {ONE_IN} x progressive {slow_rate:,.0f}; target 0.67x",
        "clean": results["clean"],
        "progressive": results["progressive"],
    }
    return [results["mixed"], bound]
