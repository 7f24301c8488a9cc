"""The options under which this process's loaders run."""

import os
from typing import NamedTuple

import _headrace_exec


class Options(NamedTuple):
    strict: bool = False
    allow_rounding: bool = False
    verify: int = 0


current: Options | None = None
"""None leaves torch's loaders as they are."""


def read_environment() -> None:
    global current
    if text := os.environ.get(_headrace_exec.VARIABLE):
        values = {name: int(value) for name, value in (pair.split("=") for pair in text.split(","))}
        current = Options(bool(values["strict"]), bool(values["allow_rounding"]), values["verify"])
