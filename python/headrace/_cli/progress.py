"""Progress bars. They go to stderr, and only to a terminal."""

from __future__ import annotations

from typing import Any

from tqdm import tqdm


def bar(total: int, unit: str, **options: Any) -> tqdm[Any]:
    return tqdm(total=total, unit=f" {unit}", disable=None, dynamic_ncols=True, **options)
